WITH clients AS (
    -- backend_type is NULL for another role's session unless this role can read its statistics.
    SELECT datid, usesysid FROM pg_stat_activity
    WHERE datid IS NOT NULL AND usesysid IS NOT NULL AND coalesce(backend_type, 'client backend') = 'client backend'
), limits (object, setting, used, max_count) AS (
    SELECT 'the server', 'max_connections', count(*),
           current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int
               - coalesce(current_setting('reserved_connections', true)::int, 0)
    FROM clients
    UNION ALL
    SELECT 'database ' || datname, 'its CONNECTION LIMIT', count(*), datconnlimit
    FROM pg_database d JOIN clients ON datid = d.oid
    WHERE datname = current_database()
    GROUP BY datname, datconnlimit
    UNION ALL
    SELECT 'role ' || rolname, 'its CONNECTION LIMIT', count(*), rolconnlimit
    FROM pg_roles r JOIN clients ON usesysid = r.oid
    WHERE NOT rolsuper
    GROUP BY rolname, rolconnlimit
)
SELECT CASE WHEN used >= 0.95 * max_count THEN 'critical' ELSE 'warning' END, used, object,
       format('%s of %s connections are in use.', used, max_count),
       format('Close idle sessions, reduce client pool sizes or add a connection pooler; otherwise raise %s.', setting)
FROM limits
WHERE max_count > 0 AND used >= 0.8 * max_count
