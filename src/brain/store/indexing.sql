-- name: following
-- What follows from the passages `added`.
counted AS (
    INSERT INTO lexemes
    SELECT lexeme, count(*) FROM added, unnest(tsvector_to_array(lexemes)) lexeme GROUP BY lexeme
    ON CONFLICT (lexeme) DO UPDATE SET passages = lexemes.passages + excluded.passages),
owed AS (
    INSERT INTO backlog (passage_id, model_id, scope_id, memory_seq)
    SELECT added.id, models.id, scope_id, memory_seq FROM added, models WHERE state <> 'retired')

-- name: add
WITH added AS (
    INSERT INTO passages (memory_seq, scope_id, start, stop, length, lexemes)
    SELECT m.seq, m.scope_id, p.start, p.stop, p.length, p.lexemes::tsvector
    FROM unnest($2::text[], $3::int[], $4::int[], $5::int[], $6::text[])
             AS p (memory_id, start, stop, length, lexemes),
         LATERAL (SELECT seq, scope_id FROM memories WHERE id = p.memory_id OFFSET 0) m
    RETURNING *),
{{following}}
UPDATE scopes
SET passages = passages + (SELECT count(*) FROM added),
    length = length + (SELECT sum(length) FROM added)
WHERE project = $1

-- name: refresh
WITH changed AS MATERIALIZED (
    SELECT p.id, p.lexemes AS before, n.lexemes::tsvector AS after, n.length - p.length AS growth
    FROM (SELECT * FROM passages WHERE memory_seq = (SELECT seq FROM memories WHERE id = $2)
          OFFSET 0) p
    JOIN unnest($3::int[], $4::int[], $5::int[], $6::text[]) AS n (start, stop, length, lexemes)
        USING (start, stop)
    WHERE p.lexemes <> n.lexemes::tsvector),
saved AS (
    UPDATE passages p SET lexemes = after, length = length + growth
    FROM changed WHERE p.id = changed.id),
gained AS (
    INSERT INTO lexemes
    SELECT lexeme, sum(step) FROM ({{steps}}) steps GROUP BY lexeme HAVING sum(step) > 0
    ON CONFLICT (lexeme) DO UPDATE SET passages = lexemes.passages + excluded.passages),
counts AS (
    SELECT lexeme, -sum(step) AS passages FROM ({{steps}}) steps
    GROUP BY lexeme HAVING sum(step) < 0),
{{lowering}}
UPDATE scopes SET length = length + (SELECT coalesce(sum(growth), 0) FROM changed)
WHERE project = $1

-- name: steps
SELECT unnest(tsvector_to_array(after)) AS lexeme, 1 AS step FROM changed
UNION ALL
SELECT unnest(tsvector_to_array(before)), -1 FROM changed

-- name: lowering
-- Takes `counts` off the lexemes' counts.
lowered AS (
    UPDATE lexemes l SET passages = l.passages - c.passages FROM counts c
    WHERE l.lexeme = c.lexeme AND l.passages > c.passages),
dropped AS (
    DELETE FROM lexemes l USING counts c WHERE l.lexeme = c.lexeme AND l.passages <= c.passages)

-- name: remove
WITH removed AS (
    DELETE FROM passages WHERE memory_seq = (SELECT seq FROM memories WHERE id = $2) RETURNING *),
counts AS (
    SELECT lexeme, count(*) AS passages
    FROM removed, unnest(tsvector_to_array(lexemes)) lexeme GROUP BY lexeme),
{{lowering}}
UPDATE scopes
SET passages = passages - (SELECT count(*) FROM removed),
    length = length - (SELECT coalesce(sum(length), 0) FROM removed)
WHERE project = $1
