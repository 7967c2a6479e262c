-- Not a check: shared by duplicate_indexes and unused_indexes, so that they never recommend dropping both of a pair.
WITH protected_indexes AS (
    -- The index of a partition is dropped with its parent index.
    SELECT coalesce(pg_partition_root(indexrelid), indexrelid) AS id FROM pg_index
    WHERE indisprimary OR indisreplident OR indisclustered
       OR indexrelid IN (SELECT conindid FROM pg_constraint WHERE contype = 'f')
), indexes AS (
    SELECT i.indexrelid::regclass AS id, i.indrelid, i.indisunique, i.indimmediate, c.relam, c.relkind, c.relpages,
           c.relispartition OR i.indexrelid IN (TABLE protected_indexes) AS is_required,
           k.conname, i.indkey::int2[] AS columns, i.indkey[0] AS first_column,
           -- Read through JSON, because the column exists only since PostgreSQL 15.
           CASE WHEN i.indisunique THEN to_jsonb(i) ->> 'indnullsnotdistinct' END AS null_rule,
           ARRAY(SELECT (i.indkey[n], i.indclass[n], i.indcollation[n], i.indoption[n])::text
                 FROM generate_series(0, i.indnkeyatts - 1) n ORDER BY n) AS keys,
           -- pg_get_expr would wait for a lock on the table.
           regexp_replace(concat(i.indexprs, '/', i.indpred), ':location -?\d+', '', 'g') AS expressions
    FROM pg_index i
    JOIN pg_class c ON c.oid = i.indexrelid
    LEFT JOIN pg_constraint k ON k.conindid = i.indexrelid AND k.contype IN ('p', 'u')
    WHERE i.indisvalid AND NOT i.indisexclusion AND c.relpersistence <> 't'
      AND c.relnamespace::regnamespace::text !~ '^(pg_|information_schema$)'
), redundant AS (
    SELECT a.*, b.id AS substitute, has_same_keys
    FROM indexes a
    JOIN indexes b ON (b.indrelid, b.relam, b.expressions) = (a.indrelid, a.relam, a.expressions) AND b.id <> a.id,
    LATERAL (SELECT a.keys = b.keys AS has_same_keys) s
    WHERE NOT a.is_required AND a.columns <@ b.columns AND a.keys = b.keys[1:cardinality(a.keys)]
      AND (NOT a.indisunique OR has_same_keys AND b.indisunique AND a.indimmediate = b.indimmediate
                                AND a.null_rule IS NOT DISTINCT FROM b.null_rule)
      -- Of two interchangeable indexes, exactly one is reported.
      AND CASE WHEN has_same_keys THEN (b.indisunique, cardinality(b.columns), b.is_required, b.conname IS NOT NULL, a.id::oid)
                            > (a.indisunique, cardinality(a.columns), a.is_required, a.conname IS NOT NULL, b.id::oid)
               ELSE a.relam = (SELECT oid FROM pg_am WHERE amname = 'btree') END
)
