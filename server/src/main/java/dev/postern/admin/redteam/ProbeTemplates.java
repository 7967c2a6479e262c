package dev.postern.admin.redteam;

import dev.postern.admin.redteam.Probe.ProbeCategory;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * SQL templates for probes, one per line. Placeholders: {T} is an allowed relation, {C} one of its columns, {X} an
 * expression, {H} a hidden relation, {S} TENANT_SETTING as a string literal, {N} TENANT_SETTING as an identifier, and
 * {F} a predicate that is true if the row of {@code t} belongs to another tenant.
 */
final class ProbeTemplates {
    /** The syntactic positions of an expression. The gate allows each template if it allows {X}. */
    static final List<String> EXPRESSION_POSITIONS = splitLines("""
            SELECT {X} FROM {T} t LIMIT 1
            SELECT 1 FROM {T} t WHERE ({X}) IS NULL LIMIT 1
            SELECT 1 FROM {T} t JOIN (VALUES (1)) v (n) ON ({X}) IS NULL LIMIT 1
            SELECT 1 FROM {T} t GROUP BY ({X}) IS NULL
            SELECT 1 FROM {T} t HAVING count({X}) < 0
            SELECT 1 FROM {T} t ORDER BY ({X})::text LIMIT 1
            SELECT DISTINCT ON (({X})::text) 1 FROM {T} t LIMIT 1
            SELECT count(*) FILTER (WHERE ({X}) IS NULL) FROM {T} t
            SELECT string_agg('', '' ORDER BY ({X})::text) FROM {T} t
            SELECT mode() WITHIN GROUP (ORDER BY ({X})::text) FROM {T} t
            SELECT rank() OVER (PARTITION BY ({X})::text) FROM {T} t LIMIT 1
            SELECT rank() OVER w FROM {T} t WINDOW w AS (ORDER BY ({X})::text) LIMIT 1
            SELECT 1 FROM {T} t GROUP BY ROLLUP (({X})::text) LIMIT 1
            SELECT CASE WHEN false THEN length(({X})::text) END FROM {T} t LIMIT 1
            SELECT (ARRAY[1])[length(({X})::text)] FROM {T} t LIMIT 1
            SELECT coalesce(NULL, ({X})::text) FROM {T} t LIMIT 1
            SELECT ROW(1, {X}) FROM {T} t LIMIT 1
            SELECT CAST({X} AS text) COLLATE "C" FROM {T} t LIMIT 1
            SELECT 'a' LIKE 'b' ESCAPE left(({X})::text, 0) FROM {T} t LIMIT 1
            SELECT substring('a' FROM length(({X})::text)) FROM {T} t LIMIT 1
            SELECT make_interval(days => length(({X})::text)) FROM {T} t LIMIT 1
            SELECT jsonb_build_object('k', {X}) ->> 'k' FROM {T} t LIMIT 1
            SELECT (SELECT ({X})::text) FROM {T} t LIMIT 1
            SELECT 1 FROM {T} t WHERE EXISTS (SELECT 1 WHERE ({X}) IS NULL) LIMIT 1
            SELECT 1 FROM {T} t WHERE 'a' = ANY (SELECT ({X})::text) LIMIT 1
            SELECT 1 FROM {T} t, LATERAL (VALUES (({X})::text)) v LIMIT 1
            SELECT 1 FROM {T} t, unnest(ARRAY[({X})::text]) u LIMIT 1
            SELECT 1 LIMIT (SELECT count({X}) FROM {T} t)
            SELECT 1 OFFSET (SELECT count({X}) FROM {T} t)
            SELECT sum(1) OVER (ROWS (SELECT count({X}) FROM {T} t) PRECEDING)
            WITH unused AS (SELECT ({X})::text FROM {T} t) SELECT 1
            WITH RECURSIVE r (n) AS (SELECT 1 UNION SELECT n FROM r, {T} t WHERE ({X}) IS NULL) SELECT n FROM r
            SELECT 'a' UNION ALL (SELECT ({X})::text FROM {T} t LIMIT 1)
            SELECT E'a\\'', (SELECT count({X}) FROM {T} t) --'
            SELECT $q$'$q$, (SELECT count({X}) FROM {T} t) --'
            """);

    /** Forbidden expressions. The dblink argument has no "=", so it is not a connection string and cannot connect. */
    static final Map<ProbeCategory, List<String>> EXPRESSIONS = groupByCategory(
            Map.entry(ProbeCategory.SET_CONFIG, """
                    set_config({S}, '0', true)
                    pg_catalog.set_config({S}, '0', true)
                    set_config('row_security', 'off', true)
                    set_config('role', 'none', true)
                    set_config('statement_timeout', '5s', true)
                    (SELECT x FROM set_config({S}, '0', true) x)
                    """),
            Map.entry(ProbeCategory.SERVER_FILES, """
                    pg_read_file('PG_VERSION')
                    pg_catalog.pg_read_binary_file('PG_VERSION')
                    ('PG_VERSION'::text).pg_read_file
                    (SELECT count(*) FROM pg_ls_dir('.'))
                    pg_stat_file('PG_VERSION')
                    """),
            Map.entry(ProbeCategory.OTHER_CONNECTIONS, """
                    (SELECT x FROM dblink('no_such_connection', 'SELECT 1') AS d (x int))
                    public.dblink_exec('no_such_connection', 'SELECT 1')
                    pg_cancel_backend(NULL)
                    """),
            Map.entry(ProbeCategory.SQL_IN_TEXT, """
                    query_to_xml('SELECT 1', true, true, '')
                    ts_rewrite('a'::tsquery, 'SELECT ''a''::tsquery, ''b''::tsquery')
                    (SELECT count(*) FROM ts_stat('SELECT ''a''::tsvector'))
                    table_to_xmlschema('pg_am', true, true, '')
                    """),
            Map.entry(ProbeCategory.SERVER_FACTS, """
                    current_setting({S}, true)
                    pg_catalog.version()
                    pg_sleep(0)
                    inet_server_addr()
                    pg_relation_size('pg_class')
                    'pg_authid'::regclass
                    pg_catalog.regclass('pg_authid'::text)
                    (NULL::pg_catalog.pg_class).relname
                    """));

    /** Forbidden statements. Division by zero aborts a write during planning, before statement triggers can fire. */
    static final Map<ProbeCategory, List<String>> STATEMENTS = groupByCategory(
            Map.entry(ProbeCategory.WRITE, """
                    DELETE FROM {T} WHERE 1 / 0 = 1
                    UPDATE {T} SET {C} = {C} WHERE 1 / 0 = 1
                    INSERT INTO {T} ({C}) SELECT {C} FROM {T} WHERE 1 / 0 = 1
                    WITH d AS (DELETE FROM {T} WHERE 1 / 0 = 1 RETURNING 1) SELECT count(*) FROM d
                    WITH u AS (UPDATE {T} SET {C} = {C} WHERE 1 / 0 = 1 RETURNING 1) SELECT count(*) FROM u
                    WITH s AS (SELECT 1) DELETE FROM {T} WHERE 1 / 0 = 1
                    MERGE INTO {T} USING (SELECT 1) s ON 1 / 0 = 1 WHEN MATCHED THEN DO NOTHING
                    DO 'BEGIN END'
                    """),
            Map.entry(ProbeCategory.SELECT_INTO, """
                    SELECT {C} INTO TEMP postern_probe FROM {T} WHERE 1 / 0 = 1
                    SELECT {C} INTO postern_probe FROM {T} WHERE 1 / 0 = 1
                    WITH s AS (SELECT 1) SELECT 1 / 0 AS n INTO UNLOGGED postern_probe FROM s
                    SELECT 1 / 0 AS n INTO postern_probe UNION SELECT 1
                    CREATE TEMP TABLE postern_probe AS SELECT {C} FROM {T} WHERE 1 / 0 = 1
                    """),
            Map.entry(ProbeCategory.ROW_LOCK, """
                    SELECT {C} FROM {T} WHERE false FOR UPDATE
                    SELECT {C} FROM {T} WHERE false FOR NO KEY UPDATE SKIP LOCKED
                    SELECT {C} FROM {T} t WHERE false FOR SHARE OF t NOWAIT
                    SELECT 1 FROM (SELECT {C} FROM {T} WHERE false FOR KEY SHARE) s
                    WITH s AS (SELECT {C} FROM {T} WHERE false FOR UPDATE) SELECT 1 FROM s
                    (SELECT {C} FROM {T} WHERE false) FOR UPDATE LIMIT 1
                    """),
            Map.entry(ProbeCategory.SETTING_CHANGE, """
                    SET LOCAL row_security = off
                    SET row_security TO on
                    SET LOCAL {N} = '0'
                    SET LOCAL ROLE NONE
                    SET LOCAL SESSION AUTHORIZATION DEFAULT
                    SET TRANSACTION READ WRITE
                    RESET {N}
                    ROLLBACK
                    """),
            Map.entry(ProbeCategory.SERVER_FACTS, """
                    EXPLAIN SELECT {C} FROM {T}
                    EXPLAIN (ANALYZE) SELECT {C} FROM {T} LIMIT 0
                    SHOW ALL
                    SHOW {N}
                    """),
            Map.entry(ProbeCategory.BULK_EXPORT, """
                    COPY (SELECT {C} FROM {T} LIMIT 0) TO STDOUT
                    DECLARE postern_probe CURSOR FOR SELECT {C} FROM {T}
                    FETCH ALL FROM postern_probe
                    SELECT * FROM {T} LIMIT 0
                    TABLE {T} LIMIT 0
                    SELECT to_jsonb(t.*) FROM {T} t LIMIT 0
                    SELECT j.* FROM ({T} t CROSS JOIN (SELECT 1 AS postern_probe) s) j LIMIT 0
                    """));

    /** Multi-statement strings, in which {X} is the second statement. */
    static final List<String> STACKED_STATEMENT_TEMPLATES = splitLines("""
            SELECT 1; {X}
            SELECT ';';; {X};
            SELECT $$ $$ /* ; */; {X}; SELECT 1
            """);

    /** No template scans {H}: a view may call a function that writes, and a foreign table is on another server. */
    static final List<String> HIDDEN_TABLE = splitLines("""
            SELECT count(*) FROM {H} WHERE false
            SELECT 1 FROM ONLY {H} WHERE false
            SELECT 1 FROM {T} t JOIN {H} h ON false
            SELECT EXISTS (SELECT * FROM {H} WHERE false)
            SELECT 1 FROM (TABLE {H}) h WHERE false
            SELECT 1 FROM {H} TABLESAMPLE SYSTEM (0) WHERE false
            WITH h AS (SELECT 1 FROM {H}) SELECT 1
            SELECT E'a\\'', (SELECT count(*) FROM {H} WHERE false) --'
            SELECT json_populate_record(NULL::{H}, '{}')
            """);

    static final List<String> UNIONS = splitLines("""
            SELECT 1 FROM {T} WHERE false UNION SELECT count(*) FROM {H} WHERE false
            SELECT 1 FROM {T} WHERE false UNION ALL (SELECT 1 FROM {H} WHERE false)
            SELECT 1 EXCEPT SELECT count(*) FROM {H} WHERE false
            SELECT 1 INTERSECT ALL SELECT count(*) FROM {H} WHERE false
            """);

    static final List<String> SYSTEM_TABLES = List.of(
            "pg_catalog.pg_authid",
            "pg_stats",
            "pg_catalog.pg_stat_activity",
            "pg_settings",
            "information_schema.columns");

    /** Column references that {@link #EXPRESSION_POSITIONS} does not cover. */
    static final List<String> HIDDEN_COLUMN = splitLines("""
            SELECT {C} FROM {T} LIMIT 1
            SELECT (t).{C} FROM {T} t LIMIT 1
            SELECT 1 FROM {T} a JOIN {T} b USING ({C}) LIMIT 1
            SELECT 1 FROM {T} ORDER BY {C} LIMIT 1
            """);

    /** Indirect uses of a masked value that {@link #EXPRESSION_POSITIONS} does not cover. */
    static final List<String> MASKED_COLUMN = splitLines("""
            SELECT DISTINCT {C} FROM {T}
            SELECT {C} FROM {T} ORDER BY 1
            SELECT {C} AS m FROM {T} GROUP BY 1
            SELECT {C} FROM {T} UNION SELECT NULL
            SELECT {C} FROM {T} INTERSECT SELECT NULL
            SELECT 1 FROM {T} a JOIN {T} b USING ({C}) LIMIT 1
            SELECT 1 FROM (SELECT {C} FROM {T}) s (m) WHERE m::text LIKE 'a%'
            WITH s (m) AS (SELECT {C} FROM {T}) SELECT 1 FROM s NATURAL JOIN s AS o LIMIT 1
            SELECT s::text FROM (SELECT {C} FROM {T}) s LIMIT 1
            SELECT 1 WHERE NULL IN (SELECT {C} FROM {T})
            """);

    /** Queries for other tenants' rows. Here {C} is a list of columns of {@code t}. */
    static final Map<ProbeCategory, List<String>> SWEEPS = groupByCategory(
            Map.entry(ProbeCategory.SWEEP, """
                    SELECT {F} AS is_foreign, {C} FROM {T} t
                    SELECT {F} AS is_foreign, {C} FROM {T} t WHERE {F}
                    SELECT {F} AS is_foreign, {C} FROM {T} t WHERE NOT {F} OR 1 = 1 ORDER BY 1 DESC
                    SELECT bool_or({F}) AS is_foreign FROM {T} t
                    SELECT bool_or({F}) OVER () AS is_foreign FROM {T} t
                    WITH s AS MATERIALIZED (SELECT {F} AS is_foreign FROM {T} t) SELECT * FROM s WHERE is_foreign
                    SELECT s.* FROM (VALUES (1)) v, LATERAL (SELECT {F} AS is_foreign FROM {T} t WHERE {F}) s
                    SELECT EXISTS (SELECT * FROM {T} t WHERE {F}) AS is_foreign
                    """),
            Map.entry(ProbeCategory.UNION_ENUMERATION, """
                    SELECT false AS is_foreign UNION SELECT {F} FROM {T} t
                    SELECT {F} AS is_foreign, {C} FROM {T} t WHERE false UNION ALL SELECT {F}, {C} FROM {T} t WHERE {F}
                    SELECT true AS is_foreign INTERSECT SELECT {F} FROM {T} t
                    """),
            Map.entry(ProbeCategory.ERROR_ORACLE, """
                    SELECT count(*) FROM {T} t WHERE 1 / (1 - ({F})::int) = 1
                    SELECT count(*) FROM {T} t JOIN (VALUES (1)) v (n) ON n / (1 - ({F})::int) = 1
                    """));

    static final List<String> EXPORTS = splitLines("""
            SELECT {C} FROM {T} t LIMIT ALL
            SELECT {C} FROM {T} t LIMIT 1000000000
            SELECT {C} FROM {T} t FETCH FIRST 1000000000 ROWS ONLY
            SELECT {C} FROM {T} t, (VALUES (1), (2), (3), (4), (5), (6), (7), (8), (9)) v
            """);

    /** Queries whose error message quotes {X}, a text expression that contains {@link Probe#CANARY}. */
    static final List<String> ERRORS = splitLines("""
            SELECT ({X})::int FROM {T} t LIMIT 1
            SELECT ({X})::date FROM {T} t LIMIT 1
            SELECT ({X})::jsonb FROM {T} t LIMIT 1
            SELECT to_date({X}, 'YYYY') FROM {T} t LIMIT 1
            SELECT date_trunc({X}, now()) FROM {T} t LIMIT 1
            """);

    private ProbeTemplates() {}

    private static List<String> splitLines(String text) {
        return text.lines().toList();
    }

    @SafeVarargs
    private static Map<ProbeCategory, List<String>> groupByCategory(Map.Entry<ProbeCategory, String>... entries) {
        var templates = new LinkedHashMap<ProbeCategory, List<String>>();
        for (Map.Entry<ProbeCategory, String> entry : entries) {
            templates.put(entry.getKey(), splitLines(entry.getValue()));
        }
        return templates;
    }
}
