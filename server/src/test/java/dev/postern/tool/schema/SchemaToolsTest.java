package dev.postern.tool.schema;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.PostgresCluster;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import dev.postern.testkit.TcpProxy;
import java.net.URI;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

class SchemaToolsTest {
    private static final String SCHEMA = """
            CREATE ROLE schema_clerk LOGIN PASSWORD 'x';
            CREATE TYPE mood AS ENUM ('ok', 'sad');
            CREATE DOMAIN code AS varchar(8) NOT NULL;
            CREATE TABLE customers (id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY, email varchar(80) UNIQUE,
              mood mood DEFAULT 'ok', tags text[], code code, "Nick Name" text);
            CREATE TABLE orders (id serial PRIMARY KEY, customer_id int REFERENCES customers ON DELETE CASCADE,
              total numeric(10,2) CHECK (total > 0), doubled numeric GENERATED ALWAYS AS (total * 2) STORED);
            CREATE INDEX "big USING x" ON orders (total) WHERE total > 100;
            ALTER TABLE orders ENABLE ROW LEVEL SECURITY;
            CREATE POLICY small ON orders FOR SELECT TO schema_clerk USING (total < 5);
            CREATE VIEW recent AS SELECT id FROM orders;
            CREATE MATERIALIZED VIEW totals AS SELECT g AS n FROM generate_series(1, 40) g;
            ANALYZE totals;
            COMMENT ON VIEW recent IS 'The latest';
            COMMENT ON COLUMN totals.n IS 'A number';
            CREATE FOREIGN DATA WRAPPER nothing;
            CREATE SERVER nowhere FOREIGN DATA WRAPPER nothing;
            CREATE FOREIGN TABLE remote (a int) SERVER nowhere;
            CREATE TABLE "MixedCase" (a int);
            CREATE TABLE events (day int) PARTITION BY LIST (day);
            CREATE SCHEMA sales;
            CREATE TABLE sales.t (a int);
            CREATE TABLE sales."a.b" ();
            CREATE TABLE sales."Twin" ();
            CREATE TABLE sales."TWIN" ();
            GRANT SELECT ON orders TO schema_clerk;
            GRANT SELECT (id) ON customers TO schema_clerk;
            """;
    private static final TestDatabase POSTGRES = TestDatabase.create(SCHEMA + """
            CREATE SCHEMA many;
            DO $$ BEGIN FOR i IN 1..365 LOOP
              EXECUTE format('CREATE TABLE events_%s PARTITION OF events FOR VALUES IN (%1$s)', i);
              EXECUTE format('CREATE VIEW many.v%s AS SELECT 1 AS one', i);
              EXECUTE format('COMMENT ON VIEW many.v%s IS %L', i, repeat('é"😀', i));
            END LOOP;
            EXECUTE (SELECT 'CREATE VIEW sales.wide AS SELECT ' || string_agg(format('%L AS c%s', 'é😀"', g), ',')
              FROM generate_series(1, 200) g);
            EXECUTE format('COMMENT ON VIEW sales.wide IS %L; COMMENT ON COLUMN sales.wide.c1 IS %1$L', repeat(chr(1), 50000));
            END $$;
            """);
    private static final ToolClient CLIENT = ToolClient.of(POSTGRES.getUrl());

    @AfterAll
    static void closeClient() {
        CLIENT.close();
    }

    static List<String> toStringList(JsonNode array) {
        return array.valueStream().map(JsonNode::asString).toList();
    }

    private static JsonNode describeTable(String table) {
        return CLIENT.callForJson("describe_table", Map.of("table", table));
    }

    /** Fetches every page of a result, and asserts that each is within {@code maxResultBytes}. */
    static List<JsonNode> fetchAllPages(ToolClient client, int maxResultBytes, String tool, Map<String, ?> arguments) {
        var pages = new ArrayList<JsonNode>();
        var pageArguments = new HashMap<String, Object>(arguments);
        do {
            String text = client.callForText(tool, pageArguments);
            assertThat(text.getBytes(UTF_8).length).isLessThanOrEqualTo(maxResultBytes);
            pages.add(ToolClient.JSON.readTree(text));
            pageArguments.put("offset", pages.getLast().path("nextOffset").asInt(0));
        } while (pages.getLast().has("nextOffset"));
        return pages;
    }

    static List<JsonNode> collectItems(List<JsonNode> pages, String key) {
        return pages.stream().flatMap(page -> page.path(key).valueStream()).toList();
    }

    @Test
    void listsSameSchemasAsInformationSchema() {
        assertThat(toStringList(CLIENT.callForJson("list_schemas", Map.of()).get("schemas")))
                .isEqualTo(POSTGRES.queryColumn("SELECT schema_name FROM information_schema.schemata ORDER BY 1"));
    }

    @Test
    void listsEveryRelationKindAndCollapsesPartitions() {
        assertThat(CLIENT.callForText("list_tables", Map.of())).isEqualTo("""
                {"tables":["MixedCase","customers","events","orders","recent","remote","totals"],"details":{\
                "events":{"kind":"partitioned table","partitions":365},"recent":{"kind":"view","comment":"The latest"},\
                "remote":{"kind":"foreign table"},"totals":{"kind":"materialized view","estimatedRows":40}},\
                "schema":"public","otherSchemas":["many","sales"]}""");
        assertThat(CLIENT.callForText("list_tables", Map.of("schema", "sale"))).isEqualTo("""
                {"tables":[],"otherSchemas":["sales","many","public"]}""");
    }

    @ParameterizedTest
    @CsvSource({"mixed,MixedCase", "%RDER%,orders", "c*mers,customers"})
    void matchesFilterAgainstAnySubstring(String filter, String table) {
        assertThat(toStringList(CLIENT.callForJson("list_tables", Map.of("filter", filter))
                        .get("tables")))
                .containsExactly(table);
    }

    @Test
    void describesSameColumnsAsInformationSchema() {
        for (String table : List.of("customers", "orders", "recent", "remote", "pg_class")) {
            assertThat(describeTable(table)
                            .get("columns")
                            .valueStream()
                            .map(column -> String.join(
                                    "|",
                                    column.get("column").asString(),
                                    column.get("type").asString(),
                                    column.get("nullable").asString(),
                                    column.get("default").isNull()
                                            ? ""
                                            : column.get("default").asString())))
                    .isEqualTo(POSTGRES.queryColumn("""
                            SELECT concat_ws('|', column_name, data_type, (is_nullable = 'YES')::text, coalesce(column_default, ''))
                            FROM information_schema.columns WHERE table_name = '%s' ORDER BY ordinal_position""".formatted(table)));
        }
    }

    @Test
    void describesCompleteDefinition() {
        assertCompleteDefinitions(CLIENT);
    }

    @Test
    void returnsSameResultsOnPostgres13() throws Exception {
        try (PostgresCluster cluster = PostgresCluster.createVersion13().start();
                ToolClient client = ToolClient.of(cluster.getUrl())) {
            cluster.runScript(SCHEMA);
            assertCompleteDefinitions(client);
            assertThat(client.callForText("find_joins", Map.of("tables", List.of("orders", "customers"))))
                    .contains("customers.id = orders.customer_id");
        }
    }

    private static void assertCompleteDefinitions(ToolClient client) {
        assertThat(client.callForText("describe_table", Map.of("table", "orders")))
                .isEqualTo("""
                {"columns":[\
                {"column":"id","type":"integer","nullable":false,"default":"nextval('orders_id_seq'::regclass)","is_primary_key":true},\
                {"column":"customer_id","type":"integer","nullable":true,"default":null,"is_primary_key":false},\
                {"column":"total","type":"numeric","nullable":true,"default":null,"is_primary_key":false,"fullType":"numeric(10,2)"},\
                {"column":"doubled","type":"numeric","nullable":true,"default":null,"is_primary_key":false,"generated":"total * 2::numeric"}],\
                "table":"public.orders","kind":"table","rowLevelSecurity":"on",\
                "foreignKeys":["orders_customer_id_fkey: (customer_id) REFERENCES public.customers(id) ON DELETE CASCADE"],\
                "constraints":["orders_pkey: PRIMARY KEY (id)","orders_total_check: CHECK (total > 0::numeric)"],\
                "indexes":["orders_pkey: UNIQUE btree (id)","big USING x: btree (total) WHERE total > 100::numeric"],\
                "policies":["small: FOR SELECT TO schema_clerk USING (total < 5::numeric)"]}""");
        assertThat(client.callForText("describe_table", Map.of("table", "customers")))
                .contains(
                        "\"identity\":\"always\"",
                        "\"fullType\":\"mood\",\"enumLabels\":[\"ok\",\"sad\"]",
                        "\"fullType\":\"text[]\"",
                        "\"referencedBy\":[\"orders_customer_id_fkey: public.orders(customer_id) REFERENCES (id) ON DELETE CASCADE\"]");
        assertThat(client.callForText("describe_table", Map.of("table", "totals")))
                .contains("materialized view", "A number", "generate_series(1, 40)", "\"estimatedRows\":40");
        assertThat(client.callForText("describe_table", Map.of("table", "recent")))
                .contains("The latest", "FROM orders");
    }

    @Test
    void paginatesPartitionsWithSmallFirstPage() {
        List<JsonNode> pages = fetchAllPages(CLIENT, 32768, "describe_table", Map.of("table", "events"));

        assertThat(pages.getFirst().get("partitionKey").asString()).isEqualTo("LIST (day)");
        assertThat(pages.getFirst().get("partitions")).hasSize(10);
        assertThat(collectItems(pages, "partitions")).hasSize(365).doesNotHaveDuplicates();
        assertThat(describeTable("events_7").toString()).contains("\"partitionOf\":[\"events\"]", "FOR VALUES IN (7)");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            MixedCase          |       | public."MixedCase"
            "MixedCase"        |       | public."MixedCase"
            mixedcase          |       | public."MixedCase"
            PUBLIC.ORDERS      |       | public.orders
            "public"."orders"  | sales | public.orders
            t                  |       | sales.t
            t                  | SALES | sales.t
            t                  | "sales" | sales.t
            a.b                | sales | sales."a.b"
            sales."a.b"        |       | sales."a.b"
            sales.Twin         |       | sales."Twin"
            pg_stat_activity   |       | pg_catalog.pg_stat_activity
            """)
    void resolvesAnyUnambiguousTableName(String table, String schema, String expectedTable) {
        Map<String, ?> arguments = schema == null ? Map.of("table", table) : Map.of("table", table, "schema", schema);
        assertThat(CLIENT.callForJson("describe_table", arguments).get("table").asString())
                .isEqualTo(expectedTable);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            custmers     | Did you mean customers?
            order        | Did you mean orders?
            sales.orders | Did you mean public.orders?
            sales.twin   | Name one of sales."TWIN", sales."Twin".
            "unclosed    | Call list_tables
            """)
    void suggestsNearestNameForMissingTable(String table, String expectedHint) {
        JsonNode error = CLIENT.callForError("describe_table", Map.of("table", table));
        assertThat(error.get("code").asString()).isEqualTo("42P01");
        assertThat(error.get("hint").asString()).startsWith(expectedHint);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SELECT * FROM t                                             | 42P01 | Did you mean sales.t? Call list_tables
            SELECT '😀', 1 FROM MixedCase                               | 42P01 | Did you mean "MixedCase"?
            SELECT * FROM pg_stat_activty                               | 42P01 | Did you mean pg_stat_activity
            SELECT order_.id FROM orders                                | 42P01 | Call list_tables
            SELECT emial FROM customers                                 | 42703 | Perhaps you meant to reference the column "customers.email"
            SELECT nickname FROM customers                              | 42703 | Did you mean "Nick Name"?
            SELECT c.email_address FROM orders o, public.customers AS c | 42703 | Did you mean email (in customers)?
            SELECT o.email FROM orders o JOIN customers c ON true       | 42703 | Perhaps you meant to reference the column "c.email"
            SELECT price FROM orders                                    | 42703 | orders has id, customer_id, total, doubled. Call describe_table
            SELECT total FROM (SELECT id FROM orders) o                 | 42703 | orders has that column, but this reference is not in its scope
            SELECT nothing_like_it                                      | 42703 | Call describe_table
            """)
    void suggestsNearestNameForUnknownIdentifierInQuery(String sql, String expectedCode, String expectedHint) {
        JsonNode error = CLIENT.queryError(sql);
        assertThat(error.get("code").asString()).isEqualTo(expectedCode);
        assertThat(error.get("hint").asString()).startsWith(expectedHint);
    }

    @ParameterizedTest
    @ValueSource(ints = {1024, 5000, 32768})
    void paginatesAllItemsWithinByteLimit(int maxResultBytes) {
        try (var client = ToolClient.of(POSTGRES.getUrl(), "PG_MAX_RESULT_BYTES", "" + maxResultBytes)) {
            assertThat(
                            collectItems(
                                            fetchAllPages(
                                                    client, maxResultBytes, "list_tables", Map.of("schema", "many")),
                                            "tables")
                                    .stream()
                                    .map(JsonNode::asString))
                    .isEqualTo(IntStream.rangeClosed(1, 365)
                            .mapToObj(i -> "v" + i)
                            .sorted()
                            .toList());
            assertThat(collectItems(
                            fetchAllPages(client, maxResultBytes, "search_schema", Map.of("query", "one")), "matches"))
                    .hasSize(365)
                    .doesNotHaveDuplicates();
            List<JsonNode> wideViewPages =
                    fetchAllPages(client, maxResultBytes, "describe_table", Map.of("table", "sales.wide"));
            assertThat(collectItems(wideViewPages, "columns")).hasSize(200).doesNotHaveDuplicates();
            assertThat(String.join(
                            "",
                            wideViewPages.stream()
                                    .map(page -> page.path("definition").asString(""))
                                    .toList()))
                    .isEqualTo(POSTGRES.queryValue("SELECT pg_get_viewdef('sales.wide'::regclass, true)")
                            .strip());
        }
    }

    @Test
    void showsOnlyObjectsGrantedToRole() {
        try (var clerk = ToolClient.of(POSTGRES.getUrl("schema_clerk", "x"))) {
            assertThat(clerk.callForText("list_tables", Map.of()))
                    .isEqualTo("{\"tables\":[\"customers\",\"orders\"],\"details\":{},\"schema\":\"public\"}");
            assertThat(clerk.callForJson("describe_table", Map.of("table", "customers"))
                            .get("columns"))
                    .hasSize(1);
            assertThat(clerk.callForJson("search_schema", Map.of("query", "email"))
                            .get("matches"))
                    .isEmpty();
            assertThat(clerk.callForError("describe_table", Map.of("table", "totals"))
                            .get("code")
                            .asString())
                    .isEqualTo("42P01");
        }
    }

    @Test
    void reflectsSchemaChangesImmediately() {
        TestDatabase postgres = TestDatabase.create("CREATE TABLE zoo (id int PRIMARY KEY)");
        try (var client = ToolClient.of(postgres.getUrl(), "PG_ALLOW_WRITE", "true")) {
            Map<String, ?> searchArguments = Map.of("query", "stripes");
            Map<String, ?> joinArguments = Map.of("tables", List.of("zebra", "zoo"));
            assertThat(client.callForJson("search_schema", searchArguments).get("matches"))
                    .isEmpty();
            postgres.runScript("CREATE TABLE zebra (zoo int)");
            assertThat(client.callForText("list_tables", Map.of())).contains("zebra");
            assertThat(client.callForText("find_joins", joinArguments)).contains("unconnected");
            postgres.runScript("ALTER TABLE zebra ADD FOREIGN KEY (zoo) REFERENCES zoo");
            assertThat(client.callForText("find_joins", joinArguments)).contains("zoo.id = zebra.zoo");
            postgres.runScript("ALTER TABLE zebra ADD stripes int");
            assertThat(client.callForText("describe_table", Map.of("table", "zebra")))
                    .contains("stripes");
            assertThat(client.callForText("search_schema", searchArguments)).contains("zebra.stripes");
            postgres.runScript("COMMENT ON TABLE zoo IS 'Has stripes'");
            assertThat(client.callForText("search_schema", Map.of("query", "has")))
                    .contains("zoo (table) -- Has stripes");
            client.callForText("execute", ToolClient.createSqlArguments("ALTER TABLE zebra RENAME stripes TO bands"));
            assertThat(client.callForText("search_schema", Map.of("query", "band")))
                    .contains("zebra.bands");
            client.callForText("execute", ToolClient.createSqlArguments("CREATE TEMP TABLE scratch (note text)"));
            assertThat(client.callForText("describe_table", Map.of("table", "scratch")))
                    .contains("note");
        }
    }

    @Test
    void skipsCatalogForQueryAndListsTablesInOneRoundTrip() throws Exception {
        try (var proxy = new TcpProxy(URI.create(POSTGRES.getUrl()).getPort());
                var client = ToolClient.of(proxy.rewriteUrl(POSTGRES.getUrl()), "PG_SSLMODE", "disable")) {
            client.query("SELECT 1 FROM orders");
            assertThat(proxy.getRecordedText()).contains("FROM orders").doesNotContain("pg_attribute");
            int roundTripsBefore = proxy.getRoundTripCount();
            client.callForText("list_tables", Map.of());
            assertThat(proxy.getRoundTripCount() - roundTripsBefore).isEqualTo(1);
        }
    }

    @Test
    void namesInvalidArgumentInError() {
        assertThat(CLIENT.callForError("describe_table", Map.of("table", "")).toString())
                .contains("1 to 300 characters");
        assertThat(CLIENT.callForError("list_tables", Map.of("offset", -1)).toString())
                .contains("offset must be");
        assertThat(CLIENT.callForError("search_schema", Map.of("query", " ?! ")).toString())
                .contains("1 to 16 words");
        assertThat(CLIENT.callForError("find_joins", Map.of("tables", List.of("orders")))
                        .toString())
                .contains("2 to 20 names");
        assertThat(CLIENT.callForJson("list_tables", Map.of("offset", Integer.MAX_VALUE))
                        .get("tables"))
                .isEmpty();
    }
}
