WITH wal AS (
    SELECT CASE WHEN pg_is_in_recovery() THEN greatest(pg_last_wal_receive_lsn(), pg_last_wal_replay_lsn())
                ELSE pg_current_wal_lsn() END AS latest_lsn
), lags (object, bytes, delay, problem, remedy) AS (
    SELECT concat('replica ', application_name, ' at ' || host(client_addr)), latest_lsn - coalesce(replay_lsn, write_lsn),
           replay_lag, 'Replay lags by %s of WAL.',
           'Check its disk and network, and whether replay is paused or blocked by a query on the replica.'
    FROM pg_stat_replication, wal WHERE state <> 'backup'
    UNION ALL
    SELECT 'this standby', latest_lsn - pg_last_wal_replay_lsn(), now() - pg_last_xact_replay_timestamp(),
           'Replay lags by %s of WAL.', 'Check its disk, and whether replay is paused or blocked by a query.'
    FROM wal WHERE pg_is_in_recovery()
    UNION ALL
    SELECT 'slot ' || slot_name, latest_lsn - restart_lsn, NULL, 'Has no consumer, and retains %s of WAL on disk.',
           format('Start its consumer, or: SELECT pg_drop_replication_slot(%L)', slot_name)
    FROM pg_replication_slots, wal WHERE NOT active
)
SELECT CASE WHEN bytes >= 1024 ^ 3 THEN 'critical' ELSE 'warning' END, bytes, object,
       format(problem, pg_size_pretty(bytes)), remedy
FROM lags
-- After an idle period the last replayed commit is old although little WAL is pending, so a delay also needs a byte
-- lag.
WHERE bytes >= 32 * 1024 ^ 2 OR bytes >= 64 * 1024 AND delay >= '1 min'
UNION ALL
SELECT 'critical', 0, 'slot ' || slot_name, 'The WAL that the slot requires has been removed.',
       format('Reinitialize its consumer after running: SELECT pg_drop_replication_slot(%L)', slot_name)
FROM pg_replication_slots WHERE wal_status = 'lost'
UNION ALL
SELECT 'unchecked', 0, NULL, 'This standby is not streaming, so its lag behind the primary is unknown.',
       'Unless it restores from an archive, check primary_conninfo and the server''s log.'
WHERE pg_is_in_recovery() AND NOT EXISTS (SELECT FROM pg_stat_wal_receiver)
UNION ALL
SELECT 'unchecked', 0, NULL, 'The WAL positions of the replicas are not visible to this role.', 'Grant pg_read_all_stats to this role.'
WHERE EXISTS (SELECT FROM pg_stat_replication WHERE state IS NULL)
