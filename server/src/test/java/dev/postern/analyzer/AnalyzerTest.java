package dev.postern.analyzer;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.postern.analyzer.ColumnSource.Computed;
import dev.postern.analyzer.ColumnSource.SetOperationColumn;
import dev.postern.analyzer.ColumnSource.SubqueryColumn;
import dev.postern.analyzer.ColumnSource.TableColumn;
import dev.postern.analyzer.ColumnSource.Unknown;
import dev.postern.analyzer.ColumnSource.UsingColumn;
import dev.postern.catalog.Attribute;
import dev.postern.catalog.Catalog;
import dev.postern.catalog.Relation;
import dev.postern.sql.Expr.ColumnRef;
import dev.postern.sql.Expr.Operation;
import dev.postern.sql.Expr.Parameter;
import dev.postern.sql.FromItem.Join;
import dev.postern.sql.Parser;
import dev.postern.sql.Query;
import dev.postern.sql.SqlPrinter;
import dev.postern.testing.UnitTest;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Name resolution on a catalog that is built in memory. */
@UnitTest
class AnalyzerTest {
    private static final RelationResolver CATALOG_RESOLVER = new CatalogRelationResolver(new Catalog(
            List.of("archive", "public"),
            List.of("public"),
            List.of(
                    createTable(1, "public", "customers", "id", "name", "email"),
                    createTable(2, "public", "orders", "id", "customer_id", "total"),
                    createTable(3, "archive", "orders", "id", "year")),
            List.of(),
            List.of(),
            Set.of()));

    private static final ResolvedRelation.Column ID = new ResolvedRelation.Column("id", RowType.SCALAR, false, false);
    private static final ResolvedRelation.Column RESTRICTED_EMAIL =
            new ResolvedRelation.Column("email", RowType.SCALAR, false, true);
    private static final ResolvedRelation.Column HIDDEN_TOTAL =
            new ResolvedRelation.Column("total", RowType.SCALAR, true, false);

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SELECT name, total FROM customers, orders                          | customers.name, orders.total
            SELECT * FROM archive.orders                                       | orders.id, orders.year
            SELECT public.orders.total FROM orders, archive.orders             | orders.total
            SELECT b FROM customers c (a, b)                                   | customers.name
            SELECT x FROM (SELECT total AS x FROM orders) s                    | orders.total
            WITH orders (x) AS (SELECT name FROM customers) TABLE orders       | customers.name
            SELECT s.id FROM orders, LATERAL (SELECT total AS id) s            | orders.total
            SELECT id FROM orders FULL JOIN customers USING (id)               | using(orders.id; customers.id)
            SELECT name FROM customers UNION SELECT year FROM archive.orders   | union(customers.name; orders.year)
            SELECT no_such_function(total::no_such_type) FROM orders           | computed
            SELECT (SELECT total FROM orders)                                  | computed
            SELECT ctid, o.xmin FROM orders o                                  | unknown, unknown
            SELECT (name).a, (email).b[1] FROM customers                       | computed, computed
            SELECT name, key, e.value FROM customers, jsonb_each(email) e      | customers.name, unknown, unknown
            SELECT s.b, s.c FROM (SELECT * FROM f()) s (a, b)                  | unknown, unknown
            SELECT total FROM orders JOIN f() g USING (id)                     | orders.total
            SELECT x FROM (SELECT (name).* FROM customers ORDER BY 3) s        | unknown
            WITH c (a, b) AS (SELECT * FROM f()) SELECT b, d FROM c            | unknown, unknown
            """)
    void tracesOutputColumnsToTheirSources(String sql, String expectedSources) {
        assertThat(formatSources(analyze(sql).getOutputColumns())).isEqualTo(expectedSources);
    }

    @Test
    void qualifiesRelationsAndColumnsButNotFunctions() {
        assertThat(SqlPrinter.print(
                        analyze("SELECT f(total) AS x FROM orders o ORDER BY x").getQuery()))
                .isEqualTo(SqlPrinter.print(Parser.parse("SELECT f(o.total) AS x FROM public.orders o ORDER BY 1")));
    }

    @Test
    void describesTheClausesOfEachSelect() {
        Analysis analysis = analyze("""
                SELECT c.name AS customer, sum(total) FROM customers c LEFT JOIN orders o ON o.customer_id = c.id
                WHERE c.id IN (SELECT id FROM archive.orders) GROUP BY 1, ROLLUP (email) HAVING count(*) > 1
                ORDER BY customer DESC, 2""");

        assertThat(analysis.getTableReferences())
                .extracting(table -> table.relation().oid())
                .containsExactly(1L, 2L, 3L);
        assertThat(analysis.getQueryBlocks()).hasSize(2);
        QueryBlock block = analysis.getQueryBlocks().getLast();
        assertThat(block.query()).isSameAs(analysis.getQuery());
        assertThat(block.tables()).extracting(TableReference::printedName).containsExactly("c", "o");
        assertThat(block.getPredicates()).hasSize(2);
        assertThat(formatSources(block.groupKeys())).isEqualTo("customers.name");
        assertThat(formatSources(block.groupingSetKeys())).isEqualTo("customers.email");
        assertThat(block.sortKeys())
                .extracting(key -> formatSource(key.source()))
                .containsExactly("customers.name", "computed");
        assertThat(block.joinConditions()).singleElement().satisfies(join -> {
            assertThat(join.kind()).isEqualTo(Join.Kind.LEFT);
            assertThat(join.on())
                    .isInstanceOfSatisfying(
                            Operation.class,
                            on -> assertThat(formatSource(analysis.getSource((ColumnRef) on.right())))
                                    .isEqualTo("customers.id"));
        });
    }

    @Test
    void reportsTheColumnsThatNaturalJoinCompares() {
        QueryBlock block = analyze("SELECT 1 FROM orders NATURAL JOIN customers")
                .getQueryBlocks()
                .getFirst();
        assertThat(formatSources(block.joinConditions().getFirst().usingColumns()))
                .isEqualTo("using(orders.id; customers.id)");
    }

    @Test
    void distinguishesTheReferencesOfASelfJoin() {
        Analysis analysis = analyze("SELECT a.id, b.id FROM orders a, orders b");
        assertThat(analysis.getColumnReferences())
                .extracting(reference -> ((TableColumn) reference.source()).table())
                .doesNotHaveDuplicates()
                .isEqualTo(analysis.getTableReferences());
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SELECT 1 FROM order_items                      | UNKNOWN_RELATION  | order_items | 14 | ''
            SELECT x.id FROM orders o, customers           | UNKNOWN_QUALIFIER | x           | 7  | o, customers
            SELECT o.name FROM orders o, customers         | UNKNOWN_COLUMN    | o.name      | 7  | id, customer_id, total
            SELECT (SELECT y FROM archive.orders o) FROM (SELECT 1 a) s | UNKNOWN_COLUMN | y | 15 | o.id, o.year, s.a
            SELECT ctid FROM (SELECT 1 a) s                | UNKNOWN_COLUMN    | ctid        | 7  | a
            """)
    void reportsAnUnresolvedNameWithItsCandidates(
            String sql, AnalysisException.Kind kind, String name, int offset, String candidates) {
        UnresolvedNameException error = assertThrows(UnresolvedNameException.class, () -> analyze(sql));
        assertThat(describeError(error)).isEqualTo(List.of(kind, name, offset, candidates));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SELECT id FROM orders, customers               | AMBIGUOUS_NAME
            SELECT 1 FROM orders, orders                   | AMBIGUOUS_NAME
            SELECT id FROM orders ORDER BY 2               | INVALID_COLUMN_REFERENCE
            SELECT 1 FROM orders o (a, b, c, d)            | INVALID_COLUMN_REFERENCE
            WITH RECURSIVE r AS (TABLE r) TABLE r          | INVALID_SYNTAX
            """)
    void rejectsAnInvalidQuery(String sql, AnalysisException.Kind expectedKind) {
        assertThat(assertThrows(AnalysisException.class, () -> analyze(sql)).getKind())
                .isEqualTo(expectedKind);
    }

    @Test
    void acceptsAnyColumnOfARelationWithUnknownColumns() {
        Analysis analysis = Analyzer.analyze(
                Parser.parse("SELECT a, t.b FROM x t (c) JOIN u USING (d)"),
                name -> Optional.of(ResolvedRelation.ofUnknownColumns("public", name.getLastPart())));
        assertThat(formatSources(analysis.getOutputColumns())).isEqualTo("unknown, unknown");
    }

    @Test
    void reportsAHiddenColumnAsMissing() {
        Query query = Parser.parse("SELECT total FROM users");
        UnresolvedNameException hiddenError = assertThrows(
                UnresolvedNameException.class, () -> Analyzer.analyze(query, createResolver(ID, HIDDEN_TOTAL)));
        UnresolvedNameException missingError =
                assertThrows(UnresolvedNameException.class, () -> Analyzer.analyze(query, createResolver(ID)));
        assertThat(describeError(hiddenError)).isEqualTo(describeError(missingError));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SELECT email FROM users                                 | table users, read email
            SELECT e FROM (SELECT email e FROM users) s ORDER BY 1  | table users, read email, e in ORDER BY
            SELECT * FROM users WHERE id = $2                       | table users, whole row of 2, read id, read email, read id, $2
            """)
    void callsAccessControlDuringThePass(String sql, String expectedCalls) {
        var accessControl = new RecordingAccessControl();
        Analyzer.analyze(
                Parser.parse(sql),
                createResolver(ID, RESTRICTED_EMAIL, HIDDEN_TOTAL),
                new PermissiveFunctionResolver(),
                accessControl);
        assertThat(String.join(", ", accessControl.calls)).isEqualTo(expectedCalls);
    }

    private static Analysis analyze(String sql) {
        return Analyzer.analyze(Parser.parse(sql), CATALOG_RESOLVER);
    }

    private static RelationResolver createResolver(ResolvedRelation.Column... columns) {
        return name -> Optional.of(new ResolvedRelation(1, "public", name.getLastPart(), List.of(columns), false));
    }

    private static List<Object> describeError(UnresolvedNameException error) {
        String candidates =
                error.getCandidates().stream().map(NameCandidate::toSql).collect(Collectors.joining(", "));
        return List.of(error.getKind(), error.getName().toString(), error.getOffset(), candidates);
    }

    private static String formatSources(List<? extends ColumnSource> sources) {
        return sources.stream().map(AnalyzerTest::formatSource).collect(Collectors.joining(", "));
    }

    private static String formatSource(ColumnSource source) {
        return switch (source) {
            case TableColumn column ->
                column.table().relation().name() + "." + column.getColumn().name();
            case SubqueryColumn column -> formatSource(column.source());
            case UsingColumn column ->
                "using(" + formatSource(column.left()) + "; " + formatSource(column.right()) + ")";
            case SetOperationColumn column ->
                "union(" + formatSource(column.left()) + "; " + formatSource(column.right()) + ")";
            case Computed _ -> "computed";
            case Unknown _ -> "unknown";
        };
    }

    private static Relation createTable(long oid, String schema, String name, String... columnNames) {
        var type = new Attribute.Type(25, "text", "text", List.of(), 0);
        var columns = new ArrayList<Attribute>();
        for (String columnName : columnNames) {
            columns.add(new Attribute(columns.size() + 1, columnName, type, false, false, null, true, false));
        }
        return new Relation(
                oid,
                schema,
                name,
                Relation.Kind.TABLE,
                false,
                List.of(),
                List.of(),
                null,
                null,
                Relation.Access.READ,
                columns,
                List.of(),
                List.of());
    }

    private static final class RecordingAccessControl implements AccessControl {
        final List<String> calls = new ArrayList<>();

        @Override
        public void onTableReference(TableReference table) {
            calls.add("table " + table.printedName());
        }

        @Override
        public void onColumnRead(TableColumn column) {
            calls.add("read " + column.getColumn().name());
        }

        @Override
        public void onColumnSetDependency(TableReference table) {
            calls.add("column set of " + table.printedName());
        }

        @Override
        public void onColumnPositionDependency(TableReference table) {
            calls.add("column positions of " + table.printedName());
        }

        @Override
        public void checkRestrictedUse(String columnName, String usage, int offset) {
            calls.add(columnName + " in " + usage);
        }

        @Override
        public void checkWholeRow(List<NameCandidate> columns, int offset) {
            calls.add("whole row of " + columns.size());
        }

        @Override
        public boolean allowsUnlistedColumns() {
            return true;
        }

        @Override
        public void checkParameter(Parameter parameter) {
            calls.add("$" + parameter.number());
        }
    }
}
