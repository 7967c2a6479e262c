SELECT CASE WHEN hit_ratio < 0.8 THEN 'warning' ELSE 'notice' END, blks_read, 'database ' || datname,
       format('Only %s%% of block reads were found in shared_buffers (%s).', floor(100 * hit_ratio), current_setting('shared_buffers')),
       'Look for large sequential scans with advise_indexes; otherwise raise shared_buffers.'
FROM pg_stat_database, LATERAL (SELECT blks_hit::numeric / nullif(blks_hit + blks_read, 0) AS hit_ratio) h
-- Ignore misses while the cache is warming up.
WHERE datname = current_database() AND hit_ratio < 0.9
  AND blks_read > 2 * (SELECT setting::bigint FROM pg_settings WHERE name = 'shared_buffers') AND blks_read >= 10000
UNION ALL
SELECT 'unchecked', 0, NULL, 'The server does not count block reads.', 'Turn track_counts on.'
WHERE NOT current_setting('track_counts')::bool
