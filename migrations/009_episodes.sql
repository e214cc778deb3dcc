-- What a project has learned. Its writers lock this row, so they never wait for a memory's.
CREATE TABLE histories (
    scope_id integer PRIMARY KEY REFERENCES scopes,
    episodes bigint NOT NULL DEFAULT 0,
    length   bigint NOT NULL DEFAULT 0,  -- of all episodes, in terms
    version  bigint NOT NULL DEFAULT 0  -- rises with every change
);

-- A commit, or one turn of a session.
CREATE TABLE episodes (
    seq      bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    scope_id integer NOT NULL,
    id       text COLLATE "C" NOT NULL,
    source   text NOT NULL,
    at       timestamptz NOT NULL,
    author   text NOT NULL,
    learner  text,  -- the token that sent it
    hash     bytea NOT NULL,
    length   integer NOT NULL,
    text     text NOT NULL,
    files    text[] NOT NULL,
    details  jsonb NOT NULL,  -- the other keys of an Episode
    lexemes  tsvector NOT NULL,  -- hashes of its words and its marks
    UNIQUE (id, scope_id)
);
ALTER TABLE episodes ALTER text SET STATISTICS 0, ALTER details SET STATISTICS 0,
    ALTER lexemes SET STATISTICS 0, ALTER files SET STATISTICS 0;
CREATE INDEX episodes_by_time ON episodes (scope_id, at, seq);
CREATE INDEX episodes_lexemes ON episodes USING gin (lexemes) WITH (gin_pending_list_limit = 1024);

CREATE TABLE episode_lexemes (
    lexeme   text COLLATE "C" PRIMARY KEY,
    episodes integer NOT NULL
) WITH (fillfactor = 70);

CREATE TABLE episode_vectors (
    episode_seq bigint NOT NULL REFERENCES episodes ON DELETE CASCADE,
    model_id    integer NOT NULL,
    scope_id    integer NOT NULL,
    at          timestamptz NOT NULL,
    embedding   halfvec NOT NULL,
    PRIMARY KEY (episode_seq, model_id)
);
ALTER TABLE episode_vectors ALTER embedding SET STORAGE MAIN;
CREATE INDEX episode_vectors_by_time ON episode_vectors (scope_id, model_id, at);

-- Like backlog, and taken only when that is empty.
CREATE TABLE episode_backlog (
    episode_seq bigint NOT NULL REFERENCES episodes ON DELETE CASCADE,
    model_id    integer NOT NULL,
    scope_id    integer NOT NULL,
    at          timestamptz NOT NULL,
    attempts    integer NOT NULL DEFAULT 0,
    due_at      timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (episode_seq, model_id)
);
CREATE INDEX episode_backlog_by_time ON episode_backlog (model_id, at);
CREATE INDEX episode_backlog_of_scope ON episode_backlog (scope_id);

-- How far a clone or a transcript has been read.
CREATE TABLE bookmarks (
    scope_id integer NOT NULL,
    kind     text NOT NULL,
    key      text NOT NULL,
    learner  text,
    place    text NOT NULL,
    PRIMARY KEY (scope_id, kind, key)
);
