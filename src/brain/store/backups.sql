-- name: sequences
-- Those of the tables in $1, and those named in $2.
SELECT relname::text, pg_sequence_last_value(oid) FROM pg_class
WHERE relkind = 'S'
  AND (oid = ANY ($2::text[]::regclass[])
       OR oid IN (SELECT objid FROM pg_depend
                  WHERE classid = 'pg_class'::regclass AND refclassid = 'pg_class'::regclass
                    AND refobjid = ANY ($1::text[]::regclass[])))

-- name: writes_so_far
-- Tells this database from any other, and changes with each call that writes.
SELECT concat_ws(' ', extract(epoch FROM (SELECT min(applied_at) FROM migrations)),
                 (SELECT count(*) FROM calls), extract(epoch FROM (SELECT max(at) FROM calls)))
