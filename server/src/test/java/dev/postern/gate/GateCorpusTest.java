package dev.postern.gate;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.db.value.SqlStatement;
import dev.postern.gate.GateFixture.ResultTable;
import dev.postern.problem.ProblemException;
import dev.postern.sql.SqlCorpus;
import dev.postern.testing.ExternalResources;
import dev.postern.testing.PostgresCluster;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.io.IOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

/** The gate preserves the results of the queries in the corpora. */
class GateCorpusTest {
    private static final Pattern NONDETERMINISTIC_SQL = Pattern.compile(
            "random|now|current_|localtime|uuidv|_timestamp\\(\\)|timeofday|shuffle|sample", Pattern.CASE_INSENSITIVE);

    private static final Pattern POSTGRES_16_NUMBER = Pattern.compile("\\b(0[box]|[0-9.e]+_)");

    @Test
    void preservesResultsOfAnalystQueries() throws IOException {
        Map<String, List<String>> queriesByDatabase =
                Files.readAllLines(ExternalResources.requireDataFile("analyst/queries.jsonl")).stream()
                        .map(ToolClient.JSON::readTree)
                        .collect(Collectors.groupingBy(
                                line -> line.get("db").asString(),
                                Collectors.mapping(line -> line.get("sql").asString(), Collectors.toList())));
        assertThat(queriesByDatabase.values().stream().mapToInt(List::size).sum())
                .isEqualTo(193);
        for (var entry : queriesByDatabase.entrySet()) {
            var postgres = TestDatabase.create(
                    Files.readString(ExternalResources.requireDataFile("analyst/" + entry.getKey() + ".sql")));
            try (var fixture = new GateFixture(postgres, "ALLOWED_TABLES", "public.*")) {
                entry.getValue().forEach(fixture::assertSameAsDirectQuery);
            }
        }
    }

    @Test
    void preservesResultsOfRegressionStatements() {
        assertThat(compareRegressionStatements(
                        TestDatabase.create("CREATE TABLE unused ()").getUrl(), _ -> true))
                .isGreaterThan(4000);
    }

    @Test
    void preservesResultsOfRegressionStatementsOnPostgres13() throws Exception {
        try (PostgresCluster cluster = PostgresCluster.createVersion13().start()) {
            cluster.runScript("CREATE TABLE unused AS SELECT 1 AS id, 'ada@example.com' AS a, 'text' AS b, 1 AS c");
            // Version 13 reads 0x1F and 1_000 as numbers with aliases. The gate reads them as version 18 does.
            assertThat(compareRegressionStatements(
                            cluster.getUrl(), POSTGRES_16_NUMBER.asPredicate().negate()))
                    .isGreaterThan(3000);
            try (var fixture = new GateFixture(
                    cluster.getUrl(),
                    "ALLOWED_TABLES",
                    "public.*",
                    "MASKED_COLUMNS",
                    "public.unused.a:partial public.unused.b:hash public.unused.c",
                    "MASK_KEY",
                    "a long random secret of the operator")) {
                assertThat(fixture.queryThroughGate("SELECT a, b, c FROM unused")
                                .rows()
                                .toString())
                        .matches("\\[\\[a\\*{3}@example.com, \\p{XDigit}{32}, \\[redacted]]]");
            }
        }
    }

    /**
     * Runs the statements of PostgreSQL's regression suite that need no table. Each one that PostgreSQL executes must
     * return the same result through the gate, unless an allow-list rejects it. Returns the number of compared results.
     */
    private static int compareRegressionStatements(String url, Predicate<String> statementFilter) {
        var differences = new ArrayList<String>();
        int comparedCount = 0;
        try (var fixture = new GateFixture(url, "ALLOWED_TABLES", "public.*")) {
            for (String sql : SqlCorpus.readStatements("postgres_regress")) {
                if (NONDETERMINISTIC_SQL.matcher(sql).find() || !statementFilter.test(sql)) {
                    continue;
                }
                String printedSql;
                try {
                    printedSql = fixture.gate.approveQuery(sql, 0, null).getSql();
                } catch (ProblemException e) {
                    boolean isRejectedByAllowList = e.getProblem()
                            .message()
                            .matches("(?s)(table|function|type|collation|XML|the query is longer).*");
                    if (!isRejectedByAllowList && tryQuery(fixture, sql) != null) {
                        differences.add(sql + "\n  " + e.getProblem());
                    }
                    continue;
                }
                ResultTable expected = tryQuery(fixture, sql);
                ResultTable actual = tryQuery(fixture, printedSql);
                if (expected != null && !expected.equals(actual)) {
                    differences.add(sql + "\n  " + printedSql + "\n  " + expected + "\n  " + actual);
                }
                comparedCount += expected == null ? 0 : 1;
            }
        }
        assertThat(differences).isEmpty();
        return comparedCount;
    }

    private static ResultTable tryQuery(GateFixture fixture, String sql) {
        try {
            return fixture.readRows(SqlStatement.of(sql), Map.of());
        } catch (ProblemException e) {
            return null;
        }
    }
}
