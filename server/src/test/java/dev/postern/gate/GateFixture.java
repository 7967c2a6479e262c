package dev.postern.gate;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.postern.catalog.loader.FunctionCatalogLoader;
import dev.postern.catalog.loader.SecurityCatalogLoader;
import dev.postern.config.Settings;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultColumn;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.SqlStatement;
import dev.postern.policy.EffectivePolicy;
import dev.postern.policy.PolicyConfig;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.NameValuePairs;
import dev.postern.util.concurrent.CancellationToken;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** A gate and its database. Queries run as the superuser, so only the gate restricts them. */
final class GateFixture implements AutoCloseable {
    /** A query result, with its rows in the order received. */
    record ResultTable(List<String> columnNames, List<List<String>> rows) {
        ResultTable withSortedRows() {
            return new ResultTable(
                    columnNames,
                    rows.stream().sorted(Comparator.comparing(List::toString)).toList());
        }
    }

    final Database database;
    final Gate gate;

    /** @param settings alternating names and values */
    GateFixture(TestDatabase postgres, String... settings) {
        this(postgres.getUrl(), settings);
    }

    GateFixture(String url, String... settings) {
        Settings parsedSettings = Settings.of(
                NameValuePairs.applyOverrides(Map.of("DATABASE_URL", url, "SINGLE_TENANT", "true"), settings));
        database = new Database(parsedSettings);
        gate = new Gate(
                new EffectivePolicy(
                        new PolicyConfig(parsedSettings),
                        SecurityCatalogLoader.load(
                                database, TransactionContext.ADMINISTRATIVE, new CancellationToken())),
                FunctionCatalogLoader.load(database, TransactionContext.ADMINISTRATIVE, new CancellationToken()),
                parsedSettings);
    }

    ResultTable queryThroughGate(String sql, String... params) {
        return runApprovedQuery(gate.approveQuery(sql, params.length, null), params);
    }

    ResultTable runApprovedQuery(ApprovedQuery query, String... params) {
        var values = new ArrayList<>(List.of(params));
        values.addAll(query.getExtraParameters());
        return queryDirectly(query.getSql(), values.toArray(String[]::new));
    }

    ResultTable queryDirectly(String sql, String... params) {
        return readRows(SqlStatement.of(sql, params), Map.of());
    }

    ResultTable readRows(SqlStatement statement, Map<String, String> settings) {
        QueryResult result = database.executeRead(
                TransactionContext.ADMINISTRATIVE.withSettings(settings),
                statement,
                ResultLimit.NONE,
                new CancellationToken());
        return new ResultTable(
                result.columns().stream().map(ResultColumn::name).toList(),
                result.rows().stream()
                        .map(row -> IntStream.range(0, result.columns().size())
                                .mapToObj(row::getStringOrNull)
                                .toList())
                        .toList());
    }

    Problem getRejection(String sql) {
        return assertThrows(ProblemException.class, () -> gate.approveQuery(sql, 0, null), sql)
                .getProblem();
    }

    void assertSameAsDirectQuery(String sql) {
        ResultTable expected = queryDirectly(sql);
        ApprovedQuery query = gate.approveQuery(sql, 0, null);
        assertThat(runApprovedQuery(query)).as("%s%n%s", sql, query.getSql()).isEqualTo(expected);
    }

    @Override
    public void close() {
        database.close();
    }
}
