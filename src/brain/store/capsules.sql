-- name: newest
SELECT {{memories.columns}}
FROM (SELECT * FROM memories m
      WHERE area = 'experience' AND area <> 'knowledge' AND {{memories.mine}} OFFSET 0) m
JOIN scopes s ON s.id = m.scope_id
ORDER BY m.seq DESC LIMIT $2
