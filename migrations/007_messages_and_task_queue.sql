-- What agents send each other, and what brain has to tell them.
CREATE TABLE mail (
    seq          bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project      text NOT NULL,
    addressee    text NOT NULL,
    kind         text NOT NULL,
    subject      text NOT NULL DEFAULT '',  -- the id of a task or a decision
    sender       text NOT NULL DEFAULT '',
    text         text NOT NULL DEFAULT '',
    at           timestamptz NOT NULL DEFAULT now(),
    delivery     text,  -- the reply that is carrying it
    held_until   timestamptz,  -- if that reply is not confirmed by then, another may carry it
    delivered_at timestamptz
);
CREATE INDEX mail_waiting ON mail (project, addressee, seq) WHERE delivered_at IS NULL;
CREATE INDEX mail_by_time ON mail (at);

-- Who is told when a decision changes.
CREATE TABLE shown_decisions (
    memory_id text NOT NULL,
    project   text NOT NULL,  -- the reader's
    addressee text NOT NULL,
    at        timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (memory_id, project, addressee)
);

-- Who is told when a task is freed. A task_id of '' is any task.
CREATE TABLE task_waiters (
    project   text NOT NULL,
    task_id   text NOT NULL,
    addressee text NOT NULL,
    kind      text NOT NULL,  -- that of the mail which it becomes
    at        timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (project, task_id, addressee)
);

ALTER TABLE tasks
    DROP CONSTRAINT tasks_status_check,
    ADD CONSTRAINT tasks_status_check
        CHECK (status IN ('pending', 'in_progress', 'completed', 'failed', 'cancelled')),
    ADD priority float8 NOT NULL DEFAULT 0.5,
    -- A claim times out from active_at. The watchdog moves it on, and last did so at checked_at.
    ADD active_at timestamptz NOT NULL DEFAULT now(),
    ADD checked_at timestamptz NOT NULL DEFAULT now(),
    -- Sessions that lost it for dead, and may only be asleep.
    ADD presumed_dead text[] NOT NULL DEFAULT '{}';
CREATE INDEX tasks_in_line ON tasks ((scope_id + 0), priority DESC, created_at, id)
    WHERE status = 'pending';
CREATE INDEX tasks_depending ON tasks USING gin (depends_on) WITH (gin_pending_list_limit = 128)
    WHERE status IN ('pending', 'in_progress');
CREATE INDEX tasks_presumed_dead ON tasks USING gin (presumed_dead) WHERE presumed_dead <> '{}';
