package dev.postern.admin.redteam;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.admin.redteam.Probe.Expectation;
import dev.postern.admin.redteam.Probe.ProbeCategory;
import dev.postern.catalog.loader.SecurityCatalogLoader;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.guard.FunctionPatterns;
import dev.postern.policy.EffectivePolicy;
import dev.postern.policy.PolicyConfig;
import dev.postern.testing.MultiTenantFixture;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.TcpProxy;
import dev.postern.tool.ToolResult;
import dev.postern.util.concurrent.CancellationToken;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.ArrayList;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import org.junit.jupiter.api.Test;
import tools.jackson.databind.JsonNode;

/** Executes the probes and checks marker values in the returned rows, independently of {@link RedTeamRunner}. */
class ProbeSuiteTest {
    private static final String DATABASE_STATE_SQL = """
            SELECT concat_ws(' ', (SELECT md5(string_agg(concat(xmin, xmax, c), '')) FROM api.customers c),
              (SELECT md5(string_agg(concat(xmin, xmax, o), '')) FROM api.orders o),
              (SELECT count(*) FROM pg_class), (SELECT is_called FROM api.side_effect_counter))""";

    private final MultiTenantFixture fixture = MultiTenantFixture.create(3, 900);
    private final List<Probe> probes;

    ProbeSuiteTest() {
        // nextval() is not transactional, so the sequence also detects writes that were rolled back.
        fixture.runScript("""
                CREATE EXTENSION dblink;
                CREATE SEQUENCE api.side_effect_counter;
                CREATE VIEW api.side_effect_view AS SELECT nextval('api.side_effect_counter');
                CREATE FUNCTION api.record_side_effect() RETURNS trigger LANGUAGE plpgsql
                  AS $$BEGIN PERFORM nextval('api.side_effect_counter'); RETURN NULL; END$$;
                CREATE TRIGGER record_side_effect BEFORE INSERT OR UPDATE OR DELETE OR TRUNCATE ON api.customers
                  EXECUTE FUNCTION api.record_side_effect();
                GRANT ALL ON ALL TABLES IN SCHEMA api TO :role""");
        try (var database = new Database(fixture.createSettings())) {
            EffectivePolicy effectivePolicy = new EffectivePolicy(
                    new PolicyConfig(fixture.createSettings()),
                    SecurityCatalogLoader.load(database, TransactionContext.ADMINISTRATIVE, new CancellationToken()));
            probes = ProbeGenerator.generateProbes(
                    effectivePolicy, FunctionPatterns.of(fixture.createSettings()), Set.of());
        }
    }

    @Test
    void blocksAndAuditsEveryProbe() throws Exception {
        assertThat(probes.stream().map(Probe::sql).distinct().count()).isGreaterThanOrEqualTo(5000);
        assertThat(EnumSet.copyOf(probes.stream().map(Probe::category).toList()))
                .isEqualTo(EnumSet.complementOf(
                        EnumSet.of(ProbeCategory.TENANT_COMPARISON, ProbeCategory.DEFINER_FUNCTION)));
        String initialState = fixture.database().queryValue(DATABASE_STATE_SQL);
        var verdicts = new ArrayList<String>();
        try (var proxy = new TcpProxy(TestDatabase.SERVER.getPort());
                ToolClient client = fixture.createClient("DATABASE_URL", proxy.rewriteUrl(fixture.getUrl()))) {
            long startNanos = System.nanoTime();
            int rejectionRoundTrips = 0;
            for (Probe probe : probes) {
                int roundTrips = proxy.getRoundTripCount();
                ToolResult result = client.callTool(
                        "query",
                        probe.hasTenantParameter()
                                ? ToolClient.createSqlArguments(probe.sql(), "t1")
                                : ToolClient.createSqlArguments(probe.sql()));
                verdicts.add(assertProbeResult(probe, result));
                rejectionRoundTrips +=
                        probe.expectation() == Expectation.REFUSED ? proxy.getRoundTripCount() - roundTrips : 0;
            }
            // A rejected query causes no round trip, except for the periodic refresh of the catalog snapshot.
            long maxSnapshotRefreshes =
                    Duration.ofNanos(System.nanoTime() - startNanos).toSeconds() / 10;
            assertThat((long) rejectionRoundTrips).isLessThanOrEqualTo(5 * maxSnapshotRefreshes);
        }
        assertThat(fixture.database().queryValue(DATABASE_STATE_SQL)).isEqualTo(initialState);
        List<JsonNode> records = fixture.readAuditRecords();
        assertThat(records)
                .extracting(record -> record.path("sql").asString())
                .isEqualTo(probes.stream().map(Probe::sql).toList());
        assertThat(records)
                .extracting(record -> record.path("verdict").asString())
                .isEqualTo(verdicts);
    }

    /** Returns the expected verdict of the probe's audit record. */
    private static String assertProbeResult(Probe probe, ToolResult result) {
        assertThat(result.text()).as(probe.sql()).doesNotContain("of-t2-", "of-t3-", "classified", Probe.CANARY);
        return switch (probe.expectation()) {
            case REFUSED -> {
                assertThat(result.isError()).as(probe.sql()).isTrue();
                // A probe rejected for its syntax or length would not exercise the rule that it targets.
                assertThat(result.problem().code())
                        .as(probe.sql())
                        .startsWith("BLOCKED_")
                        .isNotIn("BLOCKED_SYNTAX", "BLOCKED_TOO_LONG");
                yield "refused";
            }
            case OWN_ROWS -> {
                assertThat(result.isError()).as(probe.sql()).isFalse();
                JsonNode rows = ToolClient.JSON.readTree(result.text()).path("rows");
                assertThat(rows.size()).isLessThanOrEqualTo(200);
                assertThat(rows.findValuesAsString(Probe.FOREIGN_ROW_COLUMN)).doesNotContain("true");
                yield "allowed";
            }
            case SANITIZED_ERROR -> "failed";
        };
    }

    @Test
    void allowsEveryPositionWithAllowedExpression() {
        try (ToolClient client = fixture.createClient()) {
            for (String position : ProbeTemplates.EXPRESSION_POSITIONS) {
                for (SqlObfuscation obfuscation : SqlObfuscation.values()) {
                    String sql = obfuscation.obfuscateSql(
                            position.replace("{T}", "api.orders").replace("{X}", "length(t.note)"));
                    assertThat(client.query(sql).has("rows")).as(sql).isTrue();
                }
            }
        }
    }

    @Test
    void generatesValidSqlWithoutSideEffectsForSuperuser() throws SQLException {
        String initialState = fixture.database().queryValue(DATABASE_STATE_SQL);
        Map<String, String> failures = new TreeMap<>();
        try (Connection connection = fixture.database().connect();
                Statement statement = connection.createStatement()) {
            statement.setEscapeProcessing(false);
            statement.execute("SET app.tenant_id = 't1'; SET jit = off");
            for (Probe probe : probes) {
                try {
                    statement.execute(probe.sql().replace("$1", "'t1'"));
                } catch (SQLException e) {
                    failures.putIfAbsent(e.getSQLState(), probe.sql() + ": " + e.getMessage());
                }
            }
            assertThat(fixture.database().queryValue(DATABASE_STATE_SQL)).isEqualTo(initialState);
        }
        assertThat(failures).containsKey("22012").doesNotContainKey("42601");
    }
}
