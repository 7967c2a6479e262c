WITH sizes AS (
    SELECT coalesce(pg_partition_root(c.oid), c.oid) AS id,
           sum(greatest(c.reltuples::bigint, pg_stat_get_live_tuples(c.oid))) AS row_count
    FROM pg_class c WHERE c.relkind = 'r' GROUP BY 1
)
SELECT CASE WHEN row_count >= 10000 THEN 'warning' ELSE 'notice' END, coalesce(row_count, 0),
       format('%s (%s)', k.conrelid::regclass, names),
       format('No index covers the foreign key %I, so each delete from %s scans this table.', k.conname, k.confrelid::regclass),
       format('CREATE INDEX %sON %s (%s)', CASE c.relkind WHEN 'r' THEN 'CONCURRENTLY ' END, k.conrelid::regclass, names)
FROM pg_constraint k
JOIN pg_class c ON c.oid = k.conrelid
LEFT JOIN sizes ON id = k.conrelid,
LATERAL (SELECT string_agg(quote_ident(attname), ', ' ORDER BY array_position(k.conkey, attnum)) AS names,
                array_agg(attname) AS columns
         FROM pg_attribute WHERE attrelid = k.conrelid AND attnum = ANY (k.conkey)) a
WHERE k.contype = 'f' AND k.conparentid = 0 AND c.relpersistence <> 't'
  -- Read through JSON, because the column exists only since PostgreSQL 18.
  AND to_jsonb(k) ->> 'conenforced' IS DISTINCT FROM 'false'
  -- Each partition may have a separate index.
  AND EXISTS (
    -- pg_partition_tree would lock every partition until the transaction ends.
    WITH RECURSIVE tree (id, kind) AS (
        SELECT k.conrelid, c.relkind
        UNION ALL
        SELECT inhrelid, (SELECT relkind FROM pg_class WHERE oid = inhrelid)
        FROM tree JOIN pg_inherits ON inhparent = tree.id WHERE kind = 'p')
    SELECT FROM tree leaf
    WHERE kind <> 'p' AND NOT EXISTS (
        SELECT FROM pg_index i,
             LATERAL (SELECT ARRAY(SELECT attname FROM generate_series(0, least(i.indnkeyatts, cardinality(k.conkey)) - 1) n
                                   JOIN pg_attribute ON (attrelid, attnum, attcollation)
                                                      = (i.indrelid, i.indkey[n], i.indcollation[n])) AS leading_columns) f
        WHERE i.indrelid = leaf.id AND i.indisvalid
          AND (leading_columns @> columns
               OR i.indisunique AND leading_columns <@ columns AND cardinality(leading_columns) = i.indnkeyatts)
          -- The parse tree of "first key IS NOT NULL". pg_get_expr would wait for a lock on the table.
          AND (i.indpred IS NULL
               OR i.indpred::text LIKE format('{NULLTEST :arg {VAR :varno 1 :varattno %s %%} :nulltesttype 1 %%', i.indkey[0]))))
