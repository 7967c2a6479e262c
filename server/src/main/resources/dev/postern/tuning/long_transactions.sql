SELECT CASE WHEN open >= '1 h' THEN 'critical' WHEN open >= '5 min' OR idle >= '1 min' THEN 'warning' ELSE 'notice' END,
       extract(epoch FROM open), 'pid ' || pid,
       format('Its transaction has been open for %s s, holds its locks and can prevent vacuum from removing dead rows. It is %s; its last statement: ',
              round(extract(epoch FROM open)), state),
       format('%s, or terminate the session: SELECT pg_terminate_backend(%s)',
              CASE WHEN idle IS NULL THEN 'Wait for the transaction to finish' ELSE 'Set idle_in_transaction_session_timeout. Commit the transaction' END, pid),
       query AS statement
FROM pg_stat_activity,
     LATERAL (SELECT now() - xact_start AS open,
                     CASE WHEN state LIKE 'idle in%' THEN now() - state_change END AS idle) t
WHERE datname = current_database() AND backend_type = 'client backend' AND (open >= '1 min' OR idle >= '5 s')
  -- An aborted transaction has no xact_start and holds no locks.
  AND xact_start IS NOT NULL
UNION ALL
SELECT CASE WHEN open >= '1 h' THEN 'critical' WHEN open >= '1 min' THEN 'warning' ELSE 'notice' END,
       extract(epoch FROM open), 'prepared transaction ' || gid,
       format('Was prepared %s s ago, holds its locks and prevents vacuum from removing dead rows.', round(extract(epoch FROM open))),
       format('COMMIT PREPARED %1$L or ROLLBACK PREPARED %1$L', gid), NULL
FROM pg_prepared_xacts, LATERAL (SELECT now() - prepared AS open) t
WHERE database = current_database() AND open >= '5 s'
UNION ALL
SELECT 'unchecked', 0, NULL, 'Sessions of other roles are not visible to this role.', 'Grant pg_read_all_stats to this role.', NULL
FROM pg_stat_activity
WHERE datname = current_database() AND usesysid IS NOT NULL AND backend_type IS NULL
HAVING count(*) > 0
UNION ALL
SELECT 'unchecked', 0, NULL, 'The server does not track session activity.', 'Turn track_activities on.', NULL
WHERE NOT current_setting('track_activities')::bool
