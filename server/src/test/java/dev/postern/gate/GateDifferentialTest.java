package dev.postern.gate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.db.value.SqlStatement;
import dev.postern.gate.GateFixture.ResultTable;
import dev.postern.problem.ProblemException;
import dev.postern.sql.SqlQuoting;
import dev.postern.testing.TestDatabase;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** Compares the gate's decisions with PostgreSQL's, for a role whose column grants equal the allow-list. */
class GateDifferentialTest {
    private static final long SEED = Long.getLong("seed", 1);
    private static final int POLICY_COUNT = Integer.getInteger("policies", 10);
    private static final int QUERY_COUNT = 1000;
    private static final String INSUFFICIENT_PRIVILEGE = "42501";

    private record Outcome(ResultTable table, String code) {}

    private final Random random = new Random(SEED);
    private final Map<String, Integer> verdictCounts = new TreeMap<>();
    private TestDatabase postgres;

    @Test
    void approvesExactlyTheQueriesThatGrantsAllow() throws SQLException {
        var script = new StringBuilder();
        QueryGenerator.TABLES.forEach((table, columns) -> {
            script.append("CREATE TABLE %s (%s);"
                    .formatted(
                            table,
                            columns.stream()
                                    .map(column -> SqlQuoting.quoteIdentifier(column) + " int")
                                    .collect(Collectors.joining(", "))));
            for (int row = 0; row < 3; row++) {
                script.append("INSERT INTO %s VALUES (%d, %d, %d);"
                        .formatted(table, row + 1, random.nextInt(4), random.nextInt(4)));
            }
        });
        postgres = TestDatabase.create(script + "ANALYZE");
        for (int policy = 0; policy < POLICY_COUNT; policy++) {
            verifyRandomPolicy("differential_role_" + policy);
        }
        assertThat(verdictCounts.get("passed")).as("%s", verdictCounts).isGreaterThan(POLICY_COUNT * QUERY_COUNT / 10);
        assertThat(verdictCounts.get("denied")).as("%s", verdictCounts).isGreaterThan(POLICY_COUNT * QUERY_COUNT / 10);
    }

    private void verifyRandomPolicy(String role) throws SQLException {
        var tables = new ArrayList<String>();
        var columns = new ArrayList<String>();
        var grants = new StringBuilder("CREATE ROLE " + role + ";");
        QueryGenerator.TABLES.forEach((table, names) -> {
            List<String> allowedColumns = names.stream()
                    .filter(_ -> random.nextInt(5) > 0)
                    .map(SqlQuoting::quoteIdentifier)
                    .toList();
            if (!allowedColumns.isEmpty() && (tables.isEmpty() || random.nextInt(8) > 0)) {
                tables.add("public." + table);
                allowedColumns.forEach(name -> columns.add("public." + table + "." + name));
                grants.append(
                        "GRANT SELECT (%s) ON %s TO %s;".formatted(String.join(", ", allowedColumns), table, role));
            }
        });
        postgres.runScript(grants.toString());
        var generator = new QueryGenerator(random);
        try (var fixture = new GateFixture(
                        postgres,
                        "ALLOWED_TABLES",
                        String.join(",", tables),
                        "ALLOWED_COLUMNS",
                        String.join(",", columns));
                Connection admin = postgres.connect()) {
            admin.setAutoCommit(false);
            for (int i = 0; i < QUERY_COUNT; i++) {
                String sql = generator.generateSql();
                String context = "seed %d, %s: %s".formatted(SEED, columns, sql);
                verdictCounts.merge(compareWithPostgres(sql, fixture, role, admin, context), 1, Integer::sum);
            }
        }
    }

    private static String compareWithPostgres(
            String sql, GateFixture fixture, String role, Connection admin, String context) throws SQLException {
        Outcome directOutcome = runAsRole(sql, fixture, role);
        String printedSql;
        try {
            printedSql = fixture.gate.approveQuery(sql, 0, null).getSql();
        } catch (ProblemException e) {
            if (directOutcome.table() == null) {
                return directOutcome.code().equals(INSUFFICIENT_PRIVILEGE) ? "denied" : "invalid";
            }
            assertThat(referencesUngrantedObject(sql, role, admin))
                    .as("%s%n%s", context, e.getProblem())
                    .isTrue();
            return "hidden but never read";
        }
        Outcome gateOutcome = runAsRole(printedSql, fixture, role);
        assertThat(List.of(directOutcome.code(), gateOutcome.code()))
                .as("%s%n%s", context, printedSql)
                .doesNotContain(INSUFFICIENT_PRIVILEGE);
        if (directOutcome.table() == null) {
            return "invalid";
        }
        assertThat(gateOutcome).as("%s%n%s", context, printedSql).isEqualTo(directOutcome);
        return "passed";
    }

    private static Outcome runAsRole(String sql, GateFixture fixture, String role) {
        try {
            return new Outcome(
                    fixture.readRows(SqlStatement.of(sql), Map.of("role", role, "jit", "off"))
                            .withSortedRows(),
                    "");
        } catch (ProblemException e) {
            return new Outcome(null, e.getProblem().code());
        }
    }

    /**
     * PostgreSQL checks no privileges in a part that the planner removes, such as an unused CTE, while the gate rejects
     * every hidden name. The dependencies of a view list all objects that {@code sql} references.
     */
    private static boolean referencesUngrantedObject(String sql, String role, Connection admin) throws SQLException {
        try (var statement = admin.createStatement()) {
            statement.execute("CREATE VIEW probe AS SELECT FROM (" + sql + ") s");
            try (var rows = statement.executeQuery("""
                    SELECT FROM pg_depend d JOIN pg_rewrite r ON r.oid = d.objid AND d.classid = 'pg_rewrite'::regclass
                    WHERE r.ev_class = 'probe'::regclass AND d.refclassid = 'pg_class'::regclass AND d.refobjid <> r.ev_class
                      AND NOT CASE WHEN d.refobjsubid = 0 THEN has_any_column_privilege('%1$s', d.refobjid, 'SELECT')
                              ELSE has_column_privilege('%1$s', d.refobjid, d.refobjsubid::int2, 'SELECT') END
                    """.formatted(role))) {
                return rows.next();
            }
        } finally {
            admin.rollback();
        }
    }
}
