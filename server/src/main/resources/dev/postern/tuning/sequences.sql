-- The parameters are the columns of sequence_values.sql, as arrays.
WITH samples AS MATERIALIZED (
    SELECT s.*, seqrelid::regclass AS id, state, last
    FROM unnest($1::oid[], $2::text[], $3::bigint[]) sampled (seqrelid, state, last) JOIN pg_sequence s USING (seqrelid)
), sequences AS MATERIALIZED (
    SELECT * FROM samples WHERE last IS NOT NULL
), default_columns (id, table_id, attnum) AS (
    SELECT objid, refobjid, refobjsubid FROM pg_depend
    WHERE classid = 'pg_class'::regclass AND refclassid = classid AND deptype = 'i'
    UNION ALL
    SELECT refobjid, adrelid, adnum FROM pg_depend JOIN pg_attrdef d ON d.oid = objid
    WHERE classid = 'pg_attrdef'::regclass AND refclassid = 'pg_class'::regclass
), dependent_columns AS (
    TABLE default_columns
    UNION ALL
    SELECT id, conrelid, conkey[array_position(confkey, attnum::int2)]
    FROM default_columns JOIN pg_constraint ON contype = 'f' AND confrelid = table_id AND attnum = ANY (confkey)
), bounds (id, bound, is_column, remedy) AS (
    SELECT id, CASE WHEN seqincrement > 0 THEN seqmax ELSE seqmin END, false,
           format('ALTER SEQUENCE %s AS bigint NO %s', id, CASE WHEN seqincrement > 0 THEN 'MAXVALUE' ELSE 'MINVALUE' END)
    FROM sequences WHERE NOT seqcycle
    UNION
    -- A narrower column that stores the values also limits the sequence. Only a parent table's column can be altered.
    SELECT s.id, CASE WHEN seqincrement > 0 THEN max_value ELSE -max_value - 1 END, true,
           format('ALTER TABLE %s ALTER COLUMN %I TYPE bigint', coalesce(pg_partition_root(table_id), table_id::regclass), attname)
    FROM sequences s
    JOIN dependent_columns h ON h.id = s.id
    JOIN pg_class c ON c.oid = table_id
    JOIN pg_attribute a ON (a.attrelid, a.attnum) = (table_id, h.attnum) AND (attinhcount = 0 OR relispartition)
    JOIN pg_type t ON t.oid = a.atttypid
    JOIN (VALUES ('int2'::regtype, 32767), ('int4', 2147483647)) narrow (type, max_value) ON type IN (t.oid, t.typbasetype)
    WHERE NOT seqcycle OR seqmax > max_value OR seqmin < -max_value - 1
)
SELECT CASE WHEN max(used) >= 0.9 THEN 'critical' ELSE 'warning' END, max(used), id::text,
       format('The last value is %s and the limit is %s: %s%% is used.', last, (array_agg(bound ORDER BY used DESC))[1], floor(100 * max(used))),
       concat(CASE WHEN bool_or(is_column) THEN 'This locks and rewrites each table: ' END,
              string_agg(remedy, '; ' ORDER BY is_column DESC, remedy))
FROM sequences JOIN bounds USING (id),
     LATERAL (SELECT CASE WHEN sign(bound::numeric - seqstart) = sign(seqincrement)
                          THEN (last::numeric - seqstart) / (bound::numeric - seqstart) ELSE 1 END AS used) u
WHERE used >= 0.75
GROUP BY id, last
UNION ALL
SELECT 'unchecked', 0, NULL, format('This role cannot read %s of the sequences, such as %s.', count(*), min(id::text)),
       'Grant SELECT on the sequences to this role.'
FROM samples
WHERE state = 'unreadable'
HAVING count(*) > 0
UNION ALL
SELECT 'unchecked', 0, NULL, format('Other transactions have locked %s of the sequences, such as %s.', count(*), min(id::text)),
       'Run this check again when they have ended.'
FROM samples
WHERE state = 'locked'
HAVING count(*) > 0
