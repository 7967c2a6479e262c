package dev.postern.db;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.auth.Identity;
import dev.postern.auth.TransportKind;
import dev.postern.testing.MultiTenantFixture;
import dev.postern.testing.PostgresCluster;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class SessionSettingsTest {
    private final TestDatabase database = TestDatabase.create("SELECT");

    @ParameterizedTest
    @CsvSource({
        "bytea_output, escape",
        "IntervalStyle, sql_standard",
        "IntervalStyle, iso_8601",
        "IntervalStyle, postgres_verbose",
        "array_nulls, off",
        "extra_float_digits, -10",
        "DateStyle, German"
    })
    void rendersAndBindsIndependentlyOfSetting(String name, String value) {
        try (ToolClient client = ToolClient.of(database.getUrl(), "PG_ALLOW_WRITE", "true")) {
            client.query("SET %s = '%s'".formatted(name, value));
            assertCanonicalValues(client);
            client.query("SELECT set_config($1, $2, false)", name, value);
            assertCanonicalValues(client);
        }
        for (String allowWrite : List.of("false", "true")) {
            try (ToolClient client = ToolClient.of(
                    database.getUrl(), "PG_ALLOW_WRITE", allowWrite, "PGOPTIONS", "-c " + name + "=" + value)) {
                assertCanonicalValues(client);
            }
        }
        database.runScript("ALTER DATABASE %s SET %s = '%s'".formatted(database.name(), name, value));
        try (ToolClient readClient = ToolClient.of(database.getUrl());
                ToolClient writeClient = ToolClient.of(database.getUrl(), "PG_ALLOW_WRITE", "true")) {
            assertCanonicalValues(readClient);
            assertCanonicalValues(writeClient);
            writeClient.query("SELECT set_config($1, NULL, false)", name);
            assertCanonicalValues(writeClient);
        }
    }

    @Test
    void keepsSettingsAcrossReadsAndWritesOnOneConnection() {
        database.runScript("""
                ALTER DATABASE %1$s SET bytea_output = escape;
                ALTER DATABASE %1$s SET array_nulls = off;
                ALTER DATABASE %1$s SET statement_timeout = '1min';
                CREATE FUNCTION change_settings() RETURNS text LANGUAGE sql
                  AS $$SELECT set_config('bytea_output', 'escape', false) || set_config('statement_timeout', '0', false)$$
                """.formatted(database.name()));
        try (ToolClient writer = ToolClient.of(
                TransportKind.HTTP_TOKEN,
                database.getUrl(),
                "PG_ALLOW_WRITE",
                "true",
                "PG_POOL_SIZE",
                "1",
                "PGTZ",
                "Asia/Tokyo")) {
            ToolClient reader = writer.withIdentity(Identity.of("reader", null, /* mayWrite= */ false));
            for (int i = 0; i < 9; i++) {
                assertCanonicalValues(reader);
                assertThat(reader.queryValue(
                                "SELECT current_setting('statement_timeout'), current_setting('timezone')"))
                        .isEqualTo("\"30s\",\"Asia/Tokyo\"");
                (i % 3 == 2 ? writer : reader).query("SELECT change_settings()");
            }
        }
    }

    private static void assertCanonicalValues(ToolClient client) {
        String sql = """
                SELECT '\\x00ff'::bytea, interval '-1 day -2 hours', ARRAY[interval '1 year'], $1::text[],
                  1234567.891::float8, date '2025-03-01'""";
        assertThat(client.queryValue(sql, Arrays.asList("a", null)))
                .isEqualTo("\"\\\\x00ff\",\"-1 days -02:00:00\",[\"1 year\"],[\"a\",null],1234567.891,\"2025-03-01\"");
    }

    @Test
    void preservesMeaningOfLiterals() {
        try (ToolClient client = ToolClient.of(database.getUrl(), "PG_ALLOW_WRITE", "true")) {
            client.query("SET DateStyle = 'SQL, DMY'");
            client.query("SET IntervalStyle = sql_standard");

            assertThat(client.queryValue("SELECT date '1/3/2025', interval '-1 2:00:00'"))
                    .isEqualTo("\"2025-03-01\",\"-1 days -02:00:00\"");
        }
    }

    /** PostgreSQL 19 no longer accepts the value off. */
    @Test
    void restoresStandardConformingStringsAfterSet() throws Exception {
        try (PostgresCluster cluster = PostgresCluster.createVersion13().start();
                ToolClient client = ToolClient.of(cluster.getUrl(), "PG_ALLOW_WRITE", "true")) {
            client.query("SET standard_conforming_strings = off");

            assertThat(client.queryValue("SELECT length('a\\n')")).isEqualTo("3");
        }
    }

    @Test
    void formatsSqlStandardIntervalsAsPostgresDoes() {
        var random = new Random(1);
        int[] counts = {0, 0, 1, -1, 12, -14, 30, 1000};
        try (ToolClient referenceClient = ToolClient.of(database.getUrl());
                ToolClient sqlStandardClient =
                        ToolClient.of(database.getUrl(), "PGOPTIONS", "-c IntervalStyle=sql_standard")) {
            for (int i = 0; i < 300; i++) {
                String sql = "SELECT make_interval(months => %d, days => %d, hours => %d, secs => %d / 8.0)"
                        .formatted(random.ints(4, 0, counts.length)
                                .mapToObj(index -> counts[index])
                                .toArray());
                assertThat(sqlStandardClient.queryValue(sql)).as(sql).isEqualTo(referenceClient.queryValue(sql));
            }
        }
    }

    @ParameterizedTest
    @CsvSource({
        "5s, '', 5s",
        "1min, '', 30s",
        "0, ?statement_timeout=1500, 1500ms",
        "0, ?options=-c%20statement_timeout%3D4s, 4s",
        "5s, ?statement_timeout=0, 5s",
        "0, ?statement_timeout=1d, 30s"
    })
    void appliesStrictestTimeoutUnlessExplicit(String databaseTimeout, String urlQuery, String expected) {
        database.runScript(
                "ALTER DATABASE %s SET statement_timeout = '%s'".formatted(database.name(), databaseTimeout));
        String url = database.getUrl() + urlQuery;
        try (ToolClient readClient = ToolClient.of(url);
                ToolClient writeClient = ToolClient.of(url, "PG_ALLOW_WRITE", "true");
                ToolClient explicitTimeoutClient = ToolClient.of(url, "PG_STATEMENT_TIMEOUT", "40s")) {
            writeClient.query("RESET ALL");

            assertThat(readClient.queryValue("SHOW statement_timeout")).isEqualTo('"' + expected + '"');
            assertThat(writeClient.queryValue("SHOW statement_timeout")).isEqualTo('"' + expected + '"');
            assertThat(explicitTimeoutClient.queryValue("SHOW statement_timeout"))
                    .isEqualTo("\"40s\"");
        }
    }

    @Test
    void appliesRoleTimeoutInPolicyMode() {
        MultiTenantFixture fixture = MultiTenantFixture.create(1, 1);
        fixture.runScript("""
                ALTER ROLE :role SET statement_timeout = '2500ms';
                CREATE FUNCTION api.get_timeout() RETURNS text STABLE RETURN current_setting('statement_timeout')""");
        try (ToolClient client = fixture.createClient("ALLOWED_FUNCTIONS", "api.get_timeout")) {
            assertThat(client.queryValue("SELECT api.get_timeout()")).isEqualTo("\"2500ms\"");
        }
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void servesStandbyWhoseDefaultIsSerializable(boolean isOldestVersion) throws Exception {
        try (PostgresCluster primary =
                (isOldestVersion ? PostgresCluster.createVersion13() : PostgresCluster.createLatestVersion()).start()) {
            primary.runScript(
                    "CREATE TABLE t (); ALTER DATABASE postgres SET default_transaction_isolation = serializable");
            try (PostgresCluster standby = primary.startStandby()) {
                for (String allowWrite : List.of("false", "true")) {
                    try (ToolClient client = ToolClient.of(standby.getUrl(), "PG_ALLOW_WRITE", allowWrite)) {
                        assertThat(client.callForText("list_tables", Map.of())).contains("\"t\"");
                        assertThat(client.queryValue("SELECT 1")).isEqualTo("1");
                        assertThat(client.callForText("health", Map.of())).doesNotContain("serializable");
                    }
                }
                try (ToolClient client = ToolClient.of(standby.getUrl(), "PG_ALLOW_WRITE", "true")) {
                    assertThat(client.queryError("DELETE FROM t").path("hint").asString())
                            .contains("standby");
                    client.query("RESET ALL");
                    assertThat(client.queryValue("SELECT 1")).isEqualTo("1");
                }
            }
        }
    }
}
