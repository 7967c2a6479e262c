package dev.postern.tuning;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Index advice follows each name to the table column that PostgreSQL reads for it. */
class IndexAdviceResolutionTest {
    private static final TestDatabase DATABASE = TestDatabase.create("""
            CREATE TABLE orders AS SELECT g AS id, g AS code, md5(g::text) AS note FROM generate_series(1, 20000) g;
            CREATE TABLE regions AS SELECT g AS code FROM generate_series(1, 5) g;
            CREATE SCHEMA archive;
            CREATE TABLE archive.orders AS TABLE orders;
            CREATE VIEW notes AS SELECT lower(note) AS text, code AS number FROM orders;
            CREATE FUNCTION label(orders) RETURNS text LANGUAGE sql AS 'SELECT $1.note';
            ANALYZE""");
    private static final ToolClient CLIENT = ToolClient.of(DATABASE.getUrl());

    @AfterAll
    static void closeClient() {
        CLIENT.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            SELECT * FROM notes WHERE text = 'a'                                           | public.orders (lower(note))
            SELECT * FROM notes n (a, b) WHERE b = 1                                       | public.orders (code)
            WITH c (x) AS (SELECT code, * FROM orders) SELECT * FROM c WHERE x = 1         | public.orders (code)
            SELECT * FROM (SELECT * FROM orders) o ORDER BY 2 DESC LIMIT 1                 | public.orders (code)
            SELECT lower(note) FROM orders ORDER BY lower LIMIT 1                          | public.orders (lower(note))
            SELECT FROM regions RIGHT JOIN orders USING (code) WHERE code = 1              | public.orders (code)
            SELECT FROM public.orders, archive.orders WHERE archive.orders.code = 1        | archive.orders (code)
            SELECT o.label, o.ctid, o, (o).id, (o).* FROM orders o WHERE code = 1          | public.orders (code)
            SELECT key, n FROM orders, jsonb_each('{}'), abs(1) n WHERE code = 1           | public.orders (code)
            SELECT pg_catalog.pg_am.oid, amname FROM pg_am, orders WHERE code = 1          | public.orders (code)
            SELECT FROM pg_am a JOIN pg_am b USING (oid), orders WHERE code = 1            | public.orders (code)
            SELECT FROM pg_am a NATURAL JOIN pg_am b, orders WHERE code = 1                | public.orders (code)
            SELECT FROM orders WHERE code = 1 AND EXISTS (SELECT FROM pg_am WHERE oid > 0) | public.orders (code)
            SELECT * FROM pg_am, orders WHERE code = 1 ORDER BY amname, 6                  | public.orders (code)
            """)
    void advisesIndexOnResolvedColumn(String sql, String expectedIndex) {
        List<String> indexes = CLIENT.callForJson("advise_indexes", Map.of("queries", List.of(sql)))
                .get("indexes")
                .findValuesAsString("sql");
        assertThat(indexes).containsExactly("CREATE INDEX ON " + expectedIndex);
    }
}
