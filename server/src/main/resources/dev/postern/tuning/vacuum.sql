WITH tables AS (
    SELECT s.*, relid::regclass AS id,
           -- A crash or a statistics reset zeroes the counters, but not pg_class.reltuples.
           greatest(n_live_tup, c.reltuples::bigint - n_dead_tup) AS live,
           CASE WHEN c.reloptions::text ~* 'autovacuum_enabled=(f|of|n|0)' THEN ' Autovacuum is off for this table.' END AS cause
    FROM pg_stat_user_tables s JOIN pg_class c ON c.oid = relid
    WHERE c.relpersistence <> 't' AND c.relkind <> 'p'
)
SELECT 'warning', n_dead_tup, id::text,
       format('Has %s dead rows and %s live rows.%s', n_dead_tup, live, cause),
       format('End long transactions, then: VACUUM (ANALYZE) %s', id)
FROM tables
-- By default autovacuum starts at 20% dead rows.
WHERE n_dead_tup >= 1000 AND n_dead_tup > 0.3 * live
UNION ALL
SELECT 'notice', n_mod_since_analyze, id::text,
       format('%s rows changed since it was last analyzed, so its statistics are stale or missing.%s', n_mod_since_analyze, cause),
       format('ANALYZE %s', id)
FROM tables
WHERE n_mod_since_analyze >= 10000 AND n_mod_since_analyze > 0.5 * live AND n_dead_tup <= 0.3 * live
UNION ALL
SELECT 'warning', 1e18, 'the server', 'Autovacuum is off.', 'Turn autovacuum on, and reload the configuration.'
WHERE NOT current_setting('autovacuum')::bool
UNION ALL
SELECT 'unchecked', 0, NULL, 'The server does not count dead rows.', 'Turn track_counts on: autovacuum needs it too.'
WHERE NOT current_setting('track_counts')::bool
UNION ALL
SELECT 'unchecked', 0, NULL, 'A standby does not count dead rows.', 'Run this check on the primary.'
WHERE pg_is_in_recovery()
