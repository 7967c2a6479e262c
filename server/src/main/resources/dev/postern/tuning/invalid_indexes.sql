SELECT 'warning', c.relpages, c.oid::regclass::text,
       format('Is invalid, so queries on %s cannot use it%s.', i.indrelid::regclass,
              CASE WHEN i.indisunique AND NOT is_reindex_copy THEN ' and its keys may not be unique' END),
       format(CASE WHEN c.relkind = 'I' THEN 'Create the index on each partition, and attach it with ALTER INDEX %s ATTACH PARTITION.'
                   WHEN is_reindex_copy THEN 'A failed REINDEX left this copy of a valid index: DROP INDEX CONCURRENTLY %s'
                   ELSE 'Drop it, or fix the cause of the failed build and run: REINDEX INDEX CONCURRENTLY %s' END, c.oid::regclass)
FROM pg_index i JOIN pg_class c ON c.oid = i.indexrelid, LATERAL (SELECT c.relname ~ '_cc(new|old)\d*$' AS is_reindex_copy) r
WHERE NOT i.indisvalid
  -- An index is also invalid while it is being built. REINDEX TABLE builds several, but reports one at a time.
  AND NOT EXISTS (SELECT FROM pg_stat_progress_create_index p JOIN pg_locks l USING (pid)
                  WHERE p.datname = current_database() AND l.relation = i.indrelid
                    AND (is_reindex_copy OR coalesce(p.index_relid, c.oid) = c.oid))
