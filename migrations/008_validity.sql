ALTER TABLE memories
    ADD anchors jsonb NOT NULL DEFAULT '[]',  -- the code that it is about, as it was
    ADD origin jsonb,  -- set if it was saved on a branch other than the default
    ADD pinned boolean NOT NULL DEFAULT false;
ALTER TABLE memories ALTER anchors SET STATISTICS 0;
CREATE INDEX memories_pinned ON memories ((scope_id + 0)) WHERE pinned AND superseded_at IS NULL;

-- The injection finds the latest of these without reading through an import.
CREATE INDEX memories_written ON memories (scope_id, created_at) WHERE file IS NULL;
CREATE INDEX memories_lessons ON memories (scope_id, created_at) WHERE type = 'lesson';
ALTER TABLE sessions ADD ended_at timestamptz;
ALTER TABLE entries ADD automatic boolean NOT NULL DEFAULT false;  -- saved by `plan` or a hook
