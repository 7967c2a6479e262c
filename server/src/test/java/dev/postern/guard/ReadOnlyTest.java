package dev.postern.guard;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.auth.Identity;
import dev.postern.testing.PostgresCluster;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Tests read-only enforcement. All calls run as a superuser, so privileges cannot cause a rejection. */
class ReadOnlyTest {
    private static final TestDatabase DATABASE = TestDatabase.create("""
            CREATE EXTENSION dblink;
            CREATE TABLE t AS SELECT 1 AS id, 2 AS set_config, 3 AS pg_read_file, 4 AS "into";
            CREATE SCHEMA logs; CREATE TABLE logs.http AS SELECT 1 AS id;
            CREATE SEQUENCE s;
            CREATE TYPE http_request AS (uri text);
            CREATE FUNCTION http(http_request) RETURNS text RETURN 'extension stub';
            CREATE FUNCTION delete_rows() RETURNS void LANGUAGE sql AS 'DELETE FROM t';
            CREATE FUNCTION change_zone() RETURNS text LANGUAGE sql AS $$ SELECT set_config('timezone', 'Asia/Tokyo', false) $$""");
    private static final ToolClient CLIENT = ToolClient.of(DATABASE.getUrl(), "PG_POOL_SIZE", "1");

    /** Volatile functions that have no side effects, have only transaction-scoped effects, or fail under READ ONLY. */
    private static final List<String> SAFE_VOLATILE_FUNCTIONS = List.of("""
            amvalidate array_sample array_shuffle clock_timestamp current_query currtid2 currval gen_random_uuid lastval
            lo_close lo_get lo_lseek lo_lseek64 lo_open lo_tell lo_tell64 loread nextval setval pg_advisory_xact_lock
            pg_advisory_xact_lock_shared pg_try_advisory_xact_lock pg_try_advisory_xact_lock_shared
            pg_available_wal_summaries pg_blocking_pids pg_collation_actual_version pg_control_checkpoint pg_control_init
            pg_control_recovery pg_control_system pg_current_logfile pg_current_wal_flush_lsn pg_current_wal_insert_lsn
            pg_current_wal_lsn pg_database_collation_actual_version pg_database_size pg_export_snapshot pg_get_aios
            pg_get_backend_memory_contexts pg_get_loaded_modules pg_get_multixact_members pg_get_sequence_data
            pg_get_shmem_allocations pg_get_shmem_allocations_numa pg_get_wait_events pg_get_wal_replay_pause_state
            pg_get_wal_resource_managers pg_get_wal_summarizer_state pg_hba_file_rules pg_ident_file_mappings
            pg_indexes_size pg_is_in_recovery pg_is_wal_replay_paused pg_isolation_test_session_is_blocked
            pg_jit_available pg_last_committed_xact pg_last_wal_receive_lsn pg_last_wal_replay_lsn
            pg_last_xact_replay_timestamp pg_lock_status pg_notification_queue_usage pg_partition_ancestors
            pg_partition_tree pg_prepared_xact pg_relation_size pg_replication_origin_progress
            pg_replication_origin_session_is_setup pg_replication_origin_session_progress pg_safe_snapshot_blocking_pids
            pg_sequence_last_value pg_show_all_file_settings pg_show_replication_origin_status pg_sleep pg_sleep_for
            pg_sleep_until pg_stat_clear_snapshot pg_stat_force_next_flush pg_stat_get_backend_io pg_stat_get_backend_wal
            pg_stat_get_io pg_stat_get_recovery_prefetch pg_stat_get_xact_blocks_fetched pg_stat_get_xact_blocks_hit
            pg_stat_get_xact_function_calls pg_stat_get_xact_function_self_time pg_stat_get_xact_function_total_time
            pg_stat_get_xact_numscans pg_stat_get_xact_tuples_deleted pg_stat_get_xact_tuples_fetched
            pg_stat_get_xact_tuples_hot_updated pg_stat_get_xact_tuples_inserted pg_stat_get_xact_tuples_newpage_updated
            pg_stat_get_xact_tuples_returned pg_stat_get_xact_tuples_updated pg_stat_have_stats pg_table_size
            pg_tablespace_size pg_total_relation_size pg_wal_summary_contents pg_xact_commit_timestamp
            pg_xact_commit_timestamp_origin pg_xact_status plpgsql_call_handler plpgsql_validator random random_normal
            timeofday txid_status uuidv4 uuidv7 pg_stat_get_lock pg_get_multixact_stats
            pg_get_dsm_registry_allocations""".split("\\s+", 0));

    @AfterAll
    static void closeClient() {
        CLIENT.close();
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " => ", quoteCharacter = '`', textBlock = """
            /* x */ DELETE FROM t => 25006
            WITH deleted AS (DELETE FROM t RETURNING id) SELECT * FROM deleted => 25006
            WITH x AS (SELECT) INSERT INTO t VALUES (2) => 25006
            SELECT delete_rows() => 25006
            SELECT nextval('s') => 25006
            SELECT * FROM t FOR UPDATE => 25006
            SELECT * INTO copied FROM t => 25006
            EXPLAIN ANALYZE DELETE FROM t => 25006
            EXPLAIN (ANALYZE) CREATE TABLE copied AS SELECT 1 => 25006
            EXPLAIN ANALYZE SELECT 1 INTO copied => 25006
            EXPLAIN ANALYZE SELECT 1. INTO copied => 25006
            EXPLAIN ANALYZE SELECT 1 AS as INTO copied => 25006
            EXPLAIN ANALYZE SELECT t.as INTO copied FROM t => 25006
            COPY t TO '/nonexistent/file' => 25006
            COPY t TO PROGRAM 'true' => 25006
            DO $$ BEGIN END $$ => 25006
            SET transaction_read_only = off => 25006
            COMMIT; INSERT INTO t VALUES (2) => 42601
            SELECT 1; SELECT 2 => 42601
            SELEC 1 => 42601
            EXPLAIN ( => 42601
            SELECT pg_advisory_lock(1) => 25006
            SELECT pg_terminate_backend(0) => 25006
            SELECT pg_stat_reset() => 25006
            SELECT pg_create_physical_replication_slot('s') => 25006
            SELECT lo_export(1, '/nonexistent/file') => 25006
            SELECT dblink_exec('', '') => 25006
            SELECT pg_catalog . "set_config" /**/ ('role', 'x', false) => 25006
            SELECT U&"set\\005Fconfig"('role', 'x', false) => 25006
            SELECT U&"set!005Fconfig" UESCAPE '!' ('role', 'x', false) => 25006
            SELECT ts_rewrite('a'::tsquery, 'SELECT 1') => 25006
            SELECT ts_rewrite((ARRAY['a', 'b', 'c'])[1]::tsquery, concat('SELECT', ' ', 1)) => 25006
            SELECT ts_rewrite('a'::tsquery, 'SELECT 1'), concat(1, 2) => 25006
            SELECT ts_rewrite(('a')::tsquery, 'SELECT 1'), 1 => 25006
            SELECT table_to_xml('t', true, true, '') => 25006
            SELECT (ROW('a')::http_request).http => 25006
            SELECT trim('a' FROM r.http) FROM unnest(ARRAY[ROW('a')::http_request]) r => 25006
            SELECT 'a' IS DISTINCT FROM r.http FROM unnest(ARRAY[ROW('a')::http_request]) r => 25006
            SELECT substring((SELECT 'a') FROM r.http) FROM unnest(ARRAY[ROW('a')::http_request]) r => 25006
            SELECT substring(t.select FROM r.http) FROM (SELECT 'a' AS select) t, unnest(ARRAY[ROW('a')::http_request]) r => 25006
            SELECT * FROM public.http(ROW('a')) => 25006
            SELECT * FROM PG_READ_FILE('PG_VERSION') => 42501
            SELECT ('PG_VERSION'::text).pg_read_file => 42501
            SELECT f.pg_read_file FROM unnest(ARRAY['PG_VERSION']) f => 42501
            SELECT TREAT('PG_VERSION' AS pg_read_file) => 42501
            SELECT E'a\\'', pg_read_file('PG_VERSION') --' => 42501
            """)
    void rejectsUnsafeStatement(String sql, String expectedCode) {
        assertThat(CLIENT.queryError(sql).get("code").asString()).isEqualTo(expectedCode);
        assertThat(DATABASE.queryValue("SELECT count(*) FROM t")).isEqualTo("1");
        assertThat(DATABASE.queryValue("SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 1"))
                .isEqualTo("0");
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT 1 FETCH FIRST 1 ROWS ONLY",
                ";SELECT 1;; -- done",
                "VALUES (1)",
                "WITH w(delete, update) AS (VALUES (1, 2)) SELECT (delete), (update), delete FROM w",
                "TABLE t",
                "TABLE logs.http",
                "SELECT http.id, (SELECT max(id) FROM logs.http) FROM logs.http JOIN logs.http h USING (id)",
                "SHOW ALL",
                "(SELECT 1) UNION (SELECT 2)",
                "EXPLAIN (ANALYZE, BUFFERS) SELECT 1",
                "EXPLAIN ANALYZE VERBOSE (SELECT 1)",
                "EXPLAIN ((SELECT 1))",
                "SELECT 'pg_read_file(1); DELETE', $x$;$x$ /* /* ; */ set_config( */",
                "SELECT t.set_config, pg_read_file, t.into, 1 AS into FROM t",
                "SELECT ts_rewrite('a'::tsquery, 'a', 'b')",
                "SELECT ts_rewrite(('a')::tsquery, ('a'), 'b'), 1",
                "SELECT pg_advisory_xact_lock(2), pg_total_relation_size('t')",
                "SELECT '{fn now()}', '{}'::jsonb ?| ARRAY['a']"
            })
    void allowsReadOnlyStatement(String sql) {
        assertThat(CLIENT.query(sql).get("rows")).isNotEmpty();
    }

    @Test
    void enforcesStandardConformingStrings() throws Exception {
        try (PostgresCluster cluster = PostgresCluster.createVersion13()
                        .appendConfig("standard_conforming_strings = off")
                        .start();
                ToolClient client = ToolClient.of(cluster.getUrl())) {
            assertThat(client.queryValue("SELECT 'a\\' || ', pg_read_file($$PG_VERSION$$) --'"))
                    .isEqualTo("\"a\\\\, pg_read_file($$PG_VERSION$$) --\"");
            assertThat(client.queryError("SELECT 'a\\'b'").get("hint").asString())
                    .contains("standard_conforming_strings");
        }
    }

    @Test
    void rejectsRowChangeInTemporaryTable() {
        try (ToolClient client = ToolClient.of(DATABASE.getUrl(), "PG_ALLOW_WRITE", "true")) {
            client.query("CREATE TEMP TABLE scratch AS SELECT 1 AS id");
            for (String sql : List.of(
                    "WITH d AS (DELETE FROM scratch RETURNING *) SELECT * FROM d",
                    "WITH d AS (SELECT) DELETE FROM scratch",
                    "WITH u AS (UPDATE ONLY pg_temp.scratch AS s SET id = 2) SELECT",
                    "WITH u AS (SELECT) UPDATE scratch SET id = 2")) {
                assertThat(client.withIdentity(Identity.of("reader", null, /* mayWrite= */ false))
                                .queryError(sql)
                                .get("code")
                                .asString())
                        .isEqualTo("25006");
            }
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "run_command_on_workers",
                "run_command_on_coordinator",
                "run_command_on_all_nodes",
                "run_command_on_shards",
                "run_command_on_placements",
                "run_command_on_colocated_placements",
                "master_run_on_worker",
                "citus_run_local_command",
                "pg_enable_data_checksums",
                "pg_disable_data_checksums",
                "pg_restore_extended_stats",
                "pg_clear_extended_stats",
                "pg_buffercache_mark_dirty",
                "pg_buffercache_mark_dirty_relation",
                "pg_buffercache_mark_dirty_all",
                "pg_create_advice_stash",
                "pg_drop_advice_stash",
                "pg_set_stashed_advice",
                "pg_start_stash_advice_worker",
                "get_raw_page"
            })
    void rejectsFunctionOfCitusOrPostgres19(String function) {
        assertThat(CLIENT.queryError("SELECT " + function + "('invalid argument')")
                        .toString())
                .contains("ALLOWED_FUNCTIONS=" + function);
    }

    @Test
    void sendsSqlUnchangedAndLeaksNoSessionState() {
        String sql = "/* as sent */ SELECT  current_query() ;";
        assertThat(CLIENT.queryValue(sql)).isEqualTo('"' + sql + '"');
        String timeZone = CLIENT.queryValue("SHOW timezone");
        assertThat(CLIENT.queryValue("SELECT change_zone()")).isEqualTo("\"Asia/Tokyo\"");
        assertThat(CLIENT.queryValue("SHOW timezone")).isEqualTo(timeZone);
    }

    @Test
    void allowsOnlyFunctionsListedInAllowedFunctions() {
        try (ToolClient client =
                ToolClient.of(DATABASE.getUrl(), "ALLOWED_FUNCTIONS", "PG_READ_FILE, pg_catalog.table_to_*")) {
            assertThat(client.queryValue("SELECT pg_read_file('PG_VERSION')")).matches("\"\\d+.*");
            assertThat(client.queryValue("SELECT table_to_xml('t', true, true, '')"))
                    .contains("<id>1</id>");
            assertThat(client.queryError("SELECT pg_ls_dir('.')").get("hint").asString())
                    .contains("ALLOWED_FUNCTIONS");
        }
    }

    @Test
    void doesNotAllowBuiltInsThroughPatternOfAnotherSchema() {
        try (ToolClient client = ToolClient.of(DATABASE.getUrl(), "ALLOWED_FUNCTIONS", "public.*")) {
            assertThat(client.queryError("SELECT pg_advisory_lock(1)")
                            .get("code")
                            .asString())
                    .isEqualTo("25006");
            assertThat(client.queryValue("SELECT public.http(ROW('a'))")).contains("extension stub");
        }
        try (ToolClient client = ToolClient.of(DATABASE.getUrl(), "ALLOWED_FUNCTIONS", "public.http")) {
            assertThat(client.queryValue("SELECT http(ROW('a'))")).contains("extension stub");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            public.pg_advisory_lock | SELECT pg_advisory_lock(1)
            public.pg_advisory_lock | SELECT (1::bigint).pg_advisory_lock
            pg_catalog.*            | SELECT http(ROW('a'))
            """)
    void doesNotAllowFunctionThroughEntryOfAnotherSchema(String allowedFunctions, String sql) {
        try (ToolClient client = ToolClient.of(DATABASE.getUrl(), "ALLOWED_FUNCTIONS", allowedFunctions)) {
            assertThat(client.queryError(sql).get("code").asString()).isEqualTo("25006");
        }
    }

    @Test
    void rejectsExecuteWithoutConfiguredDatabase() {
        try (ToolClient client = ToolClient.of("")) {
            assertThat(client.callForError("execute", Map.of("sql", "SELECT 1"))
                            .get("message")
                            .asString())
                    .contains("PG_ALLOW_WRITE=true");
            assertThat(client.queryError("SELECT 1").toString()).contains("DATABASE_URL", "PG_HOST");
        }
    }

    @Test
    void classifiesNoBuiltInAsExtensionFunction() {
        assertThat(DATABASE.queryColumn("SELECT proname FROM pg_proc WHERE pronamespace = 'pg_catalog'::regnamespace"))
                .noneMatch(DangerousFunctions::isExtensionFunction);
    }

    @Test
    void classifiesEveryVolatileBuiltInFunction() {
        List<String> volatileFunctions = DATABASE.queryColumn("""
                SELECT DISTINCT proname FROM pg_proc
                WHERE provolatile = 'v' AND pronamespace = 'pg_catalog'::regnamespace
                  AND prorettype <> 'trigger'::regtype AND 'internal'::regtype <> ALL (proargtypes)""");
        assertThat(volatileFunctions)
                .hasSizeGreaterThan(150)
                .filteredOn(name ->
                        DangerousFunctions.findSideEffect(name).isPresent() == SAFE_VOLATILE_FUNCTIONS.contains(name))
                .isEmpty();
    }
}
