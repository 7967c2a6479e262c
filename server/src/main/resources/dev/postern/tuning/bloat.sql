-- Compares the page count of a table or B-tree with the count expected from the column widths in pg_stats.
WITH large_relations AS (
    SELECT c.oid::regclass AS id, c.relkind, c.relpages, c.reltuples, coalesce(i.indrelid, c.oid) AS table_id, i.indkey,
           i.indpred IS NOT NULL AS partial,
           current_setting('block_size')::int AS block_size,
           coalesce(substring(c.reloptions::text FROM 'fillfactor=(\d+)')::int,
                    CASE c.relkind WHEN 'i' THEN 90 ELSE 100 END) / 100.0 AS fill_factor
    FROM pg_class c JOIN pg_am am ON am.oid = c.relam LEFT JOIN pg_index i ON i.indexrelid = c.oid
    WHERE c.relkind IN ('r', 'm', 'i') AND am.amname IN ('heap', 'btree') AND c.relpersistence <> 't'
      AND c.relnamespace::regnamespace::text !~ '^(pg_|information_schema$)'
      AND c.relpages >= 4 * 1024 * 1024 / current_setting('block_size')::int
), widths AS (
    -- An index has statistics only for its expressions.
    -- A row with a NULL has a bitmap of one bit per column. A partial index often excludes NULLs.
    SELECT id, sum(CASE WHEN partial THEN 1 ELSE 1 - s.null_frac END * s.avg_width)
                   + ceil(max(s.null_frac)) * max(own.attnum) / 8 AS width,
           bool_and(s.avg_width IS NOT NULL) AS has_statistics
    FROM large_relations
    JOIN pg_attribute own ON own.attrelid = id AND own.attnum > 0 AND NOT own.attisdropped AND own.attgenerated <> 'v'
    JOIN pg_attribute a ON a.attrelid = CASE WHEN indkey[own.attnum - 1] > 0 THEN table_id ELSE id END
                       AND a.attnum = coalesce(nullif(indkey[own.attnum - 1], 0), own.attnum)
    JOIN pg_class c ON c.oid = a.attrelid
    JOIN pg_namespace n ON n.oid = c.relnamespace
    LEFT JOIN LATERAL (SELECT null_frac, avg_width FROM pg_stats
                       WHERE (schemaname, tablename, attname) = (n.nspname, c.relname, a.attname) AND NOT inherited
                       LIMIT 1) s ON true
    GROUP BY id
), estimates AS (
    SELECT id, relkind, relpages, block_size, reltuples = 0 OR has_statistics AND reltuples > 0 AS has_statistics,
           relpages - ceil(reltuples / greatest(1, floor(
               (block_size - 40) * fill_factor / (CASE relkind WHEN 'i' THEN 12 ELSE 28 END + 8 * ceil(width / 8))))) AS excess_pages
    FROM large_relations JOIN widths USING (id)
)
SELECT CASE WHEN excess_pages * block_size >= 100 * 1024 * 1024 THEN 'warning' ELSE 'notice' END, excess_pages, id::text,
       format('About %s of its %s is empty or dead space.', pg_size_pretty((excess_pages * block_size)::bigint),
              pg_size_pretty(relpages::bigint * block_size)),
       CASE relkind WHEN 'i' THEN format('REINDEX INDEX CONCURRENTLY %s', id)
                    ELSE format('Unless the table will grow again, use pg_repack, or rewrite it under an exclusive lock: VACUUM FULL %s', id) END
FROM estimates
WHERE has_statistics AND excess_pages > CASE relkind WHEN 'i' THEN 0.6 ELSE 0.45 END * relpages
UNION ALL
SELECT 'unchecked', 0, NULL,
       format('This role can read no statistics for %s of the large tables and indexes, such as %s.', count(*), min(id::text)),
       'Run ANALYZE, and use a role that can read the tables. Only a table''s owner can read the statistics of an expression index.'
FROM estimates
WHERE NOT has_statistics
HAVING count(*) > 0
