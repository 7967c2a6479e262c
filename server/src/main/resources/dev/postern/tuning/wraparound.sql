-- Reaching the age that forces a vacuum is normal. Twice that age means that the vacuum is not completing.
SELECT CASE WHEN age >= 1.5e9 THEN 'critical' ELSE 'warning' END, age, 'database ' || datname,
       format('Its oldest unfrozen %s ID has the age %s, though %s is %s. Writes stop at about 2.1 billion.',
              counter, age, setting, current_setting(setting)),
       'End old transactions, prepared transactions and stale replication slots. Then run a plain VACUUM in that database, as a superuser: FREEZE only takes longer.'
FROM pg_database,
     LATERAL (VALUES ('transaction', age(datfrozenxid), 'autovacuum_freeze_max_age'),
                     ('multixact', mxid_age(datminmxid), 'autovacuum_multixact_freeze_max_age')) a (counter, age, setting)
WHERE age >= least(2 * current_setting(setting)::bigint, 1e9)
