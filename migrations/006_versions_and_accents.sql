-- Forgetting finds every decision on a topic, also those that are no longer in force.
CREATE INDEX memories_on_topic ON memories (topic_key) WHERE topic_key IS NOT NULL;

-- Memories whose search terms are out of date. The watchdog tokenises them again.
CREATE TABLE reindexing (
    memory_seq bigint PRIMARY KEY REFERENCES memories ON DELETE CASCADE
);

-- A word with accents is now found without them too, and a decision by its topic.
INSERT INTO reindexing
SELECT seq FROM memories
WHERE concat(content, tags, files, file) ~ '[\u00c0-\u052f\u1e00-\u1fff]'
   OR NOT starts_with(content, topic);
