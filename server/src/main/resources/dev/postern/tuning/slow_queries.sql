SELECT CASE WHEN mean >= 1000 THEN 'warning' ELSE 'notice' END, total, NULL,
       format('Took %s ms on average and %s ms in total; calls: %s.', round(mean), round(total), calls),
       'Call explain with it, or advise_indexes with no arguments.', query AS statement
FROM statements, LATERAL (SELECT total / calls AS mean) m
WHERE mean >= 100
UNION ALL
SELECT 'unchecked', 0, NULL, 'Statements of other roles are not visible to this role.', 'Grant pg_read_all_stats to this role.', NULL
WHERE EXISTS (SELECT FROM recorded WHERE queryid IS NULL)
UNION ALL
SELECT 'unchecked', 0, NULL, 'pg_stat_statements.track is none, so no statements are recorded.', 'Set pg_stat_statements.track to top.', NULL
WHERE current_setting('pg_stat_statements.track') = 'none'
