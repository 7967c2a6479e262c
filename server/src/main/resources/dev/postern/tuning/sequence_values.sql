-- Not a check: the next batch of sequences after the OID $1. pg_sequence_last_value holds a lock until the transaction
-- ends, even past ROLLBACK TO, so a batch takes at most 4% of the lock table.
WITH postern_own AS MATERIALIZED (
    SELECT seqrelid,
           CASE WHEN NOT has_sequence_privilege(seqrelid, 'SELECT, USAGE') OR relpersistence = 'u' AND pg_is_in_recovery()
                    THEN 'unreadable'
                WHEN seqrelid IN (SELECT relation FROM pg_locks
                                  WHERE mode IN ('ShareLock', 'ShareRowExclusiveLock', 'ExclusiveLock', 'AccessExclusiveLock')
                                    AND database = (SELECT oid FROM pg_database WHERE datname = current_database()))
                    THEN 'locked'
                ELSE 'readable' END AS state
    FROM (SELECT seqrelid, (SELECT relpersistence FROM pg_class WHERE oid = seqrelid)
          FROM pg_sequence WHERE seqrelid > $1::oid ORDER BY seqrelid) s
    WHERE relpersistence <> 't'
    ORDER BY seqrelid
    LIMIT least(500, 1 + current_setting('max_locks_per_transaction')::bigint * current_setting('max_connections')::int / 25)
)
SELECT seqrelid, state, CASE state WHEN 'readable' THEN pg_sequence_last_value(seqrelid) END AS last_value
FROM postern_own ORDER BY seqrelid
