ALTER TABLE memories
    ADD anchors jsonb NOT NULL DEFAULT '[]',  -- the code that it is about, as it was
    ADD origin jsonb,  -- set if it was saved on a branch other than the default
    ADD pinned boolean NOT NULL DEFAULT false;
ALTER TABLE memories ALTER anchors SET STATISTICS 0;
CREATE INDEX memories_pinned ON memories ((scope_id + 0)) WHERE pinned AND superseded_at IS NULL;

-- A topic has one decision in force on the default branch, and one on each other branch.
DROP INDEX memories_in_force;
CREATE UNIQUE INDEX memories_in_force
    ON memories ((scope_id + 0), topic_key, coalesce(origin ->> 'branch', ''))
    WHERE topic_key IS NOT NULL AND superseded_at IS NULL;
CREATE INDEX memories_unmerged ON memories ((scope_id + 0))
    WHERE origin IS NOT NULL AND superseded_at IS NULL;
CREATE INDEX memories_replacing ON memories ((scope_id + 0))
    WHERE origin ? 'replaces' AND superseded_at IS NULL;

-- The injection finds the latest of these without reading through an import.
CREATE INDEX memories_written ON memories (scope_id, created_at) WHERE file IS NULL;
CREATE INDEX memories_lessons ON memories (scope_id, created_at) WHERE type = 'lesson';
ALTER TABLE sessions ADD ended_at timestamptz;
ALTER TABLE entries ADD automatic boolean NOT NULL DEFAULT false;  -- saved by `plan` or a hook

-- What brain_review has settled. A memory with a review_state is not in force.
ALTER TABLE memories
    ADD review_state text CHECK (review_state IN ('suggested', 'retired', 'merged')),
    ADD stands_with text[] NOT NULL DEFAULT '{}';  -- ids of memories that it was confirmed beside
CREATE INDEX memories_suggested ON memories ((scope_id + 0)) WHERE review_state = 'suggested';
CREATE INDEX memories_standing_with ON memories ((scope_id + 0)) WHERE stands_with <> '{}';
CREATE INDEX memories_to_judge ON memories ((scope_id + 0), seq)
    WHERE superseded_at IS NULL AND (file_hashes <> '{}' OR anchors <> '[]' OR origin IS NOT NULL);

-- Memories of one scope that contradict or repeat each other. It holds no text, and can be rebuilt.
CREATE TABLE pairs (
    newer_seq bigint NOT NULL REFERENCES memories ON DELETE CASCADE,
    older_seq bigint NOT NULL REFERENCES memories ON DELETE CASCADE,
    scope_id  integer NOT NULL,
    sign      text NOT NULL,
    PRIMARY KEY (newer_seq, older_seq)
);
CREATE INDEX pairs_by_older ON pairs (older_seq);
CREATE INDEX pairs_of_scope ON pairs (scope_id);

-- A scope's memories up to this seq have been searched for pairs.
CREATE TABLE compared (
    scope_id integer PRIMARY KEY REFERENCES scopes,
    up_to    bigint NOT NULL
);
