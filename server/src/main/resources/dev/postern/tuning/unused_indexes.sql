-- The index of a partition can only be dropped with its parent, so usage is summed under the root index.
WITH usage AS (
    SELECT coalesce(pg_partition_root(s.indexrelid), s.indexrelid) AS id, sum(s.idx_scan) AS scans,
           sum(c.relpages) * current_setting('block_size')::int AS bytes
    FROM pg_stat_user_indexes s JOIN pg_class c ON c.oid = s.indexrelid
    GROUP BY 1
)
SELECT 'notice', bytes, id::text,
       format('Uses %s and slows writes to %s, but was never scanned%s.', pg_size_pretty(bytes), indrelid::regclass,
              (SELECT ' since ' || stats_reset::date FROM pg_stat_database WHERE datname = current_database())),
       format('If no replica or infrequent job needs it: DROP INDEX %s%s', CASE relkind WHEN 'i' THEN 'CONCURRENTLY ' END, id)
FROM usage JOIN indexes i USING (id)
WHERE scans = 0 AND bytes >= 256 * 1024 AND NOT (indisunique OR is_required)
  AND NOT EXISTS (SELECT FROM pg_constraint k
                  WHERE k.conrelid = i.indrelid AND k.contype = 'f' AND first_column = ANY (k.conkey))
  -- Exclude the substitute of a used index that duplicate_indexes recommends dropping.
  AND id NOT IN (SELECT coalesce(pg_partition_root(substitute), substitute) FROM redundant JOIN usage USING (id) WHERE scans > 0)
  AND current_setting('track_counts')::bool AND NOT pg_is_in_recovery()
UNION ALL
SELECT 'unchecked', 0, NULL, 'The server does not count scans.', 'Turn track_counts on.'
WHERE NOT current_setting('track_counts')::bool
UNION ALL
SELECT 'unchecked', 0, NULL, 'A standby has no statistics for index scans on its primary.', 'Run this check on the primary.'
WHERE pg_is_in_recovery()
