-- One finding for each root blocker. Every role can see which sessions are blocked, but not for how long.
WITH RECURSIVE waits AS MATERIALIZED (
    SELECT a.pid, unnest(pg_blocking_pids(a.pid)) AS blocker, now() - a.query_start AS wait_time
    FROM pg_stat_activity a
    WHERE a.datname = current_database() AND a.pid IN (SELECT pid FROM pg_locks WHERE NOT granted)
), queues AS (
    SELECT blocker AS root_pid, pid, wait_time FROM waits WHERE blocker NOT IN (SELECT pid FROM waits)
    UNION
    SELECT q.root_pid, w.pid, w.wait_time FROM queues q JOIN waits w ON w.blocker = q.pid
)
SELECT CASE WHEN max(wait_time) >= '30 s' THEN 'critical' WHEN max(wait_time) < '1 s' THEN 'notice' ELSE 'warning' END,
       count(*),
       CASE root_pid WHEN 0 THEN 'a prepared transaction' ELSE 'pid ' || root_pid END,
       concat('Holds a lock that blocks pid ', array_to_string((array_agg(q.pid ORDER BY q.pid))[1:10], ', '),
              CASE WHEN count(*) > 10 THEN format(' and %s more', count(*) - 10) END,
              ', for up to ' || round(extract(epoch FROM max(wait_time))) || ' s', '.',
              ' It is ' || a.state || '; its last statement: '),
       CASE root_pid WHEN 0 THEN 'Find it in pg_prepared_xacts, then COMMIT PREPARED or ROLLBACK PREPARED.'
                 ELSE format('Commit the transaction, or terminate the session: SELECT pg_terminate_backend(%s)', root_pid) END,
       CASE WHEN a.state IS NOT NULL THEN a.query END AS statement
FROM queues q LEFT JOIN pg_stat_activity a ON a.pid = root_pid
GROUP BY root_pid, a.state, a.query
