-- name: start_history
INSERT INTO histories (scope_id) SELECT id FROM scopes WHERE project = $1 ON CONFLICT DO NOTHING

-- name: lock
UPDATE histories SET version = version + 1 WHERE scope_id = {{memories.scope}} RETURNING scope_id

-- name: stored
SELECT e.id, e.seq, e.hash, e.learner, e.source, e.files <> '{}', e.details ->> 'session', e.length
FROM unnest($2::text[]) wanted (id),
     LATERAL (SELECT * FROM episodes WHERE id = wanted.id AND scope_id + 0 = {{memories.scope}}
              OFFSET 0) e

-- name: add
WITH added AS (
    INSERT INTO episodes (scope_id, id, source, at, author, learner, hash, length, text, files,
                          details, lexemes)
    SELECT $1, id, source, at, author, learner, hash, length, text,
           ARRAY(SELECT jsonb_array_elements_text(files::jsonb)), details::jsonb, lexemes::tsvector
    FROM unnest($2::text[], $3::text[], $4::timestamptz[], $5::text[], $6::text[], $7::bytea[],
                $8::int[], $9::text[], $10::text[], $11::text[], $12::text[])
             AS e (id, source, at, author, learner, hash, length, text, files, details, lexemes)
    RETURNING seq, at, length, text <> '' AS has_text, lexemes),
counted AS (
    INSERT INTO episode_lexemes
    SELECT lexeme, count(*) FROM added, unnest(tsvector_to_array(lexemes)) lexeme GROUP BY lexeme
    ON CONFLICT (lexeme) DO UPDATE SET episodes = episode_lexemes.episodes + excluded.episodes),
owed AS (
    INSERT INTO episode_backlog (episode_seq, model_id, scope_id, at)
    SELECT seq, models.id, $1, at FROM added, models WHERE has_text AND state <> 'retired')
UPDATE histories
SET episodes = episodes + (SELECT count(*) FROM added),
    length = length + (SELECT sum(length) FROM added)
WHERE scope_id = $1

-- name: remove
WITH removed AS (DELETE FROM episodes WHERE seq = ANY ($2::bigint[]) RETURNING length, lexemes),
counts AS (
    SELECT lexeme, count(*) AS episodes
    FROM removed, unnest(tsvector_to_array(lexemes)) lexeme GROUP BY lexeme),
lowered AS (
    UPDATE episode_lexemes l SET episodes = l.episodes - c.episodes FROM counts c
    WHERE l.lexeme = c.lexeme AND l.episodes > c.episodes),
dropped AS (
    DELETE FROM episode_lexemes l USING counts c
    WHERE l.lexeme = c.lexeme AND l.episodes <= c.episodes)
UPDATE histories
SET episodes = episodes - (SELECT count(*) FROM removed),
    length = length - (SELECT coalesce(sum(length), 0) FROM removed)
WHERE scope_id = $1

-- name: removable
-- $3 is the learner whose turns go, or NULL for everyone's.
SELECT seq FROM episodes
WHERE scope_id = $1 AND (source = 'git') = ($2 = 'commit') AND ($3::text IS NULL OR learner = $3)
ORDER BY at LIMIT $4

-- name: count_marked
SELECT coalesce((SELECT episodes FROM episode_lexemes WHERE lexeme = $1), 0)

-- name: bookmarks
SELECT key, place FROM bookmarks
WHERE scope_id = {{memories.scope}} AND kind = $2 AND key = ANY ($3::text[])

-- name: save_bookmarks
INSERT INTO bookmarks (scope_id, kind, learner, key, place)
SELECT $1, $2, $3, * FROM unnest($4::text[], $5::text[])
ON CONFLICT (scope_id, kind, key) DO UPDATE SET place = excluded.place, learner = excluded.learner

-- name: drop_bookmarks
DELETE FROM bookmarks WHERE scope_id = $1 AND kind = $2 AND ($3::text IS NULL OR learner = $3)
