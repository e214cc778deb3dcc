-- name: unmerged
SELECT id, origin FROM memories
WHERE origin IS NOT NULL AND superseded_at IS NULL AND scope_id + 0 = {{memories.scope}}
  AND (origin ? 'abandoned') = $2 AND {{memories.may_be_on_a_branch}}
ORDER BY seq + 0 DESC LIMIT $3

-- name: replacing
{{memories.select}}
WHERE m.origin ? 'replaces' AND m.superseded_at IS NULL AND m.scope_id + 0 = {{memories.scope}}
  AND m.origin -> 'replaces' ?| $2::text[]
ORDER BY m.seq + 0
