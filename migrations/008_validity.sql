ALTER TABLE memories
    ADD anchors jsonb NOT NULL DEFAULT '[]',  -- the code that it is about, as it was
    ADD origin jsonb,  -- set if it was saved on a branch other than the default
    ADD pinned boolean NOT NULL DEFAULT false;
ALTER TABLE memories ALTER anchors SET STATISTICS 0;
CREATE INDEX memories_pinned ON memories ((scope_id + 0)) WHERE pinned AND superseded_at IS NULL;
