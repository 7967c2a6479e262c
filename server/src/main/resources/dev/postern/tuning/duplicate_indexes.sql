SELECT DISTINCT ON (id)
       CASE WHEN has_same_keys THEN 'warning' ELSE 'notice' END, relpages, id::text,
       format(CASE WHEN has_same_keys THEN 'Has the same keys as %s.' ELSE 'Its keys are a prefix of the keys of %s.' END, substitute),
       CASE WHEN conname IS NOT NULL THEN format('ALTER TABLE %s DROP CONSTRAINT %I', indrelid::regclass, conname)
            ELSE format('DROP INDEX %s%s', CASE relkind WHEN 'i' THEN 'CONCURRENTLY ' END, id) END
FROM redundant
ORDER BY id, has_same_keys DESC, substitute
