package dev.postern.tool.schema;

import static dev.postern.tool.schema.SchemaToolsTest.toStringList;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.ExternalResources;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

class SearchAndJoinsTest {
    private static final TestDatabase POSTGRES = TestDatabase.create("""
            CREATE TABLE tenants (id int PRIMARY KEY);
            CREATE TABLE customers (id int PRIMARY KEY, tenant_id int REFERENCES tenants, email text, first_name text,
              referrer int REFERENCES customers, ltv numeric);
            COMMENT ON COLUMN customers.ltv IS 'Lifetime value in euros';
            CREATE TABLE profiles (customer_id int PRIMARY KEY REFERENCES customers, "dateOfBirth" date, "prénom" text);
            CREATE TABLE "order" (tenant_id int REFERENCES tenants, id int, buyer int REFERENCES customers,
              payer int REFERENCES customers, PRIMARY KEY (tenant_id, id));
            CREATE TABLE categories (id int PRIMARY KEY, tenant_id int REFERENCES tenants);
            CREATE TABLE products (id int PRIMARY KEY, tenant_id int REFERENCES tenants, category int REFERENCES categories);
            CREATE TABLE "OrderItems" (tenant_id int REFERENCES tenants, order_id int, product int REFERENCES products,
              FOREIGN KEY (tenant_id, order_id) REFERENCES "order") PARTITION BY HASH (order_id);
            CREATE TABLE items_0 PARTITION OF "OrderItems" FOR VALUES WITH (MODULUS 1, REMAINDER 0);
            CREATE SCHEMA crm;
            CREATE TABLE crm.customers (origin int REFERENCES public.customers, shipping_address text, statuses text);
            CREATE TABLE crm.people (email text, "顧客番号" int);
            CREATE FUNCTION crm.churn_risk(customer int) RETURNS real LANGUAGE sql AS 'SELECT 0::real';
            """);
    private static final ToolClient CLIENT = ToolClient.of(POSTGRES.getUrl());

    @AfterAll
    static void closeClient() {
        CLIENT.close();
    }

    /** Calls {@code find_joins}, and asserts that PostgreSQL accepts the returned clause. */
    private static JsonNode findJoins(ToolClient client, String... tables) {
        JsonNode response = client.callForJson("find_joins", Map.of("tables", List.of(tables)));
        client.query("SELECT count(*) " + response.get("from").asString());
        return response;
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            customer email           | customers.email text
            the customer's emails    | customers.email text
            custmer emial            | customers.email text
            customers.email          | customers.email text
            person email             | crm.people.email text
            category                 | categories (table)
            order item               | "OrderItems" (partitioned table)
            birth date               | profiles."dateOfBirth" date
            firstname                | customers.first_name text
            PRENOM                   | profiles."prénom" text
            顧客                     | crm.people."顧客番号" integer
            ship addresses           | crm.customers.shipping_address text
            status                   | crm.customers.statuses text
            crm customer             | crm.customers (table)
            lifetime value           | customers.ltv numeric -- Lifetime value in euros
            churn                    | crm.churn_risk(customer integer) returns real
            """, quoteCharacter = '`')
    void ranksBestMatchFirst(String query, String expectedMatch) {
        assertThat(toStringList(CLIENT.callForJson("search_schema", Map.of("query", query))
                        .get("matches")))
                .first()
                .isEqualTo(expectedMatch);
    }

    @Test
    void avoidsTenantTableAndListsItAsAlternative() {
        JsonNode response = findJoins(CLIENT, "customers", "products");

        assertThat(response.get("from").asString()).isEqualTo("""
                FROM customers JOIN "order" ON "order".buyer = customers.id \
                JOIN "OrderItems" ON "OrderItems".tenant_id = "order".tenant_id AND "OrderItems".order_id = "order".id \
                JOIN products ON products.id = "OrderItems".product""");
        assertThat(toStringList(response.get("multipliesRows")))
                .containsExactly("\"order\": many per customers", "\"OrderItems\": many per \"order\"");
        assertThat(toStringList(response.get("alternatives")))
                .contains("\"order\".payer = customers.id", "via tenants");
    }

    @Test
    void reportsNoRowMultiplicationForUniqueKey() {
        assertThat(findJoins(CLIENT, "customers", "profiles").toString()).isEqualTo("""
                {"from":"FROM customers JOIN profiles ON profiles.customer_id = customers.id"}""");
    }

    @Test
    void assignsAliasesToTablesWithSameName() {
        assertThat(findJoins(CLIENT, "customers", "customers").get("from").asString())
                .isEqualTo("FROM customers JOIN customers customers_2 ON customers_2.id = customers.referrer");
        assertThat(findJoins(CLIENT, "crm.customers", "customers").get("from").asString())
                .isEqualTo("FROM crm.customers JOIN customers customers_2 ON customers_2.id = customers.origin");
    }

    @Test
    void joinsPartitionByForeignKeyOfParent() {
        assertThat(findJoins(CLIENT, "products", "items_0").get("from").asString())
                .endsWith("JOIN items_0 ON items_0.product = products.id");
    }

    @Test
    void reportsUnconnectedAndUnknownTables() {
        assertThat(toStringList(
                        findJoins(CLIENT, "customers", "people", "profiles").get("unconnected")))
                .containsExactly("crm.people");
        assertThat(CLIENT.callForError("find_joins", Map.of("tables", List.of("customers", "prodcts")))
                        .get("hint")
                        .asString())
                .startsWith("Did you mean products?");
    }

    @Test
    void returnsMermaidDiagramOnRequest() {
        assertThat(CLIENT.callForJson("find_joins", Map.of("tables", List.of("profiles", "order"), "mermaid", true))
                        .get("mermaid")
                        .asString())
                .isEqualTo("""
                        erDiagram
                          "customers" ||--o| "profiles" : "customer_id"
                          "customers" |o--o{ "order" : "buyer\"""");
    }

    @Test
    void joinsCustomersToFilmsThroughRentalsInPagila() throws Exception {
        TestDatabase pagila =
                TestDatabase.create(Files.readString(ExternalResources.requireDataFile("pagila/pagila-schema.sql")));
        try (var client = ToolClient.of(pagila.getUrl())) {
            assertThat(findJoins(client, "customer", "film").toString()).isEqualTo("""
                    {"from":"FROM customer JOIN rental ON rental.customer_id = customer.customer_id \
                    JOIN inventory ON inventory.inventory_id = rental.inventory_id JOIN film ON film.film_id = inventory.film_id",\
                    "multipliesRows":["rental: many per customer"],"alternatives":["via store"]}""");
            // Pagila declares these keys on each partition.
            assertThat(findJoins(client, "payment", "customer").get("from").asString())
                    .isEqualTo("FROM payment JOIN customer ON customer.customer_id = payment.customer_id");
        }
    }

    @Test
    void findsShortestJoinPathInRandomSchema() {
        int tableCount = 40;
        var random = new Random(6);
        int[][] distances = new int[tableCount][tableCount];
        var script = new StringBuilder();
        for (int i = 0; i < tableCount; i++) {
            script.append("CREATE TABLE t%d (id int PRIMARY KEY);".formatted(i));
            for (int j = 0; j < tableCount; j++) {
                distances[i][j] = i == j ? 0 : tableCount;
            }
        }
        for (int key = 0; key < tableCount + 20; key++) {
            int child = key < tableCount ? key : random.nextInt(tableCount);
            int parent = random.nextInt(key < tableCount ? Math.max(1, key) : tableCount);
            script.append("ALTER TABLE t%d ADD k%d int REFERENCES t%d;".formatted(child, key, parent));
            distances[child][parent] = Math.min(1, distances[child][parent]);
            distances[parent][child] = distances[child][parent];
        }
        for (int via = 0; via < tableCount; via++) {
            for (int i = 0; i < tableCount; i++) {
                for (int j = 0; j < tableCount; j++) {
                    distances[i][j] = Math.min(distances[i][j], distances[i][via] + distances[via][j]);
                }
            }
        }
        try (var client = ToolClient.of(TestDatabase.create(script.toString()).getUrl())) {
            for (int iteration = 0; iteration < 200; iteration++) {
                int[] selectedTables = random.ints(0, tableCount)
                        .distinct()
                        .limit(2 + iteration % 2)
                        .toArray();
                var names = new ArrayList<String>();
                int minJoinCount = Integer.MAX_VALUE;
                for (int centerTable = 0; centerTable < tableCount; centerTable++) {
                    int sum = 0;
                    for (int table : selectedTables) {
                        sum += distances[centerTable][table];
                    }
                    minJoinCount = Math.min(minJoinCount, sum);
                }
                for (int table : selectedTables) {
                    names.add("t" + table);
                }
                String fromClause = findJoins(client, names.toArray(String[]::new))
                        .get("from")
                        .asString();
                assertThat(fromClause.split(" JOIN ", -1))
                        .as("%s: %s", names, fromClause)
                        .hasSize(minJoinCount + 1);
                names.forEach(name -> assertThat(fromClause).contains(name + "."));
            }
        }
    }

    @Test
    void joinsTemporalForeignKeyOnOverlap(@TempDir Path auditDirectory) {
        TestDatabase database = TestDatabase.create("""
                CREATE TABLE prices (item int4range, valid daterange, PRIMARY KEY (item, valid WITHOUT OVERLAPS));
                CREATE TABLE offers (item int4range, valid daterange, FOREIGN KEY (item, PERIOD valid) REFERENCES prices);
                INSERT INTO prices VALUES ('[1,1]', '[2025-01-01,2025-02-01)'), ('[1,1]', '[2025-02-01,2025-03-01)');
                INSERT INTO offers VALUES ('[1,1]', '[2025-01-20,2025-02-10)');
                CREATE ROLE period_reader LOGIN PASSWORD 'secret' IN ROLE pg_read_all_data""");
        try (ToolClient directClient = ToolClient.of(database.getUrl());
                ToolClient policyClient = ToolClient.of(
                        database.getUrl("period_reader", "secret"),
                        "ALLOWED_TABLES",
                        "public.*",
                        "SINGLE_TENANT",
                        "true",
                        "AUDIT_LOG",
                        auditDirectory.toString())) {
            for (ToolClient client : List.of(directClient, policyClient)) {
                JsonNode response = findJoins(client, "offers", "prices");
                assertThat(client.queryValue(
                                "SELECT count(*)::int " + response.get("from").asString()))
                        .isEqualTo("2");
                assertThat(toStringList(response.get("multipliesRows"))).containsExactly("prices: many per offers");
                assertThat(client.callForText("describe_table", Map.of("table", "offers")))
                        .contains("(item, PERIOD valid) REFERENCES", "prices(item, PERIOD valid)");
            }
        }
    }

    @Test
    void describesForeignKeyLikePgGetConstraintdef() {
        TestDatabase database = TestDatabase.create("""
                CREATE TABLE parent (a int, "B" int, PRIMARY KEY (a, "B"));
                CREATE TABLE child (a int, "B" int,
                  FOREIGN KEY (a, "B") REFERENCES parent ON DELETE SET NULL ("B"),
                  FOREIGN KEY (a, "B") REFERENCES parent MATCH FULL ON UPDATE CASCADE ON DELETE SET DEFAULT,
                  FOREIGN KEY (a, "B") REFERENCES parent DEFERRABLE INITIALLY DEFERRED,
                  FOREIGN KEY (a, "B") REFERENCES parent NOT ENFORCED);
                ALTER TABLE child ADD FOREIGN KEY (a, "B") REFERENCES parent DEFERRABLE NOT VALID""");
        try (ToolClient client = ToolClient.of(database.getUrl())) {
            assertThat(toStringList(client.callForJson("describe_table", Map.of("table", "child"))
                            .get("foreignKeys")))
                    .containsExactlyInAnyOrderElementsOf(database.queryColumn("""
                            SELECT conname || ':' || replace(substr(pg_get_constraintdef(oid), 12), 'parent', 'public.parent')
                            FROM pg_constraint WHERE contype = 'f'"""));
        }
    }
}
