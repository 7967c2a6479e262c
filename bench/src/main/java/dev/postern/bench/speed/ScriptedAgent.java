package dev.postern.bench.speed;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.bench.harness.Assertions;
import dev.postern.bench.harness.JsonRpcRequest;
import dev.postern.bench.harness.ServerUnderTest;
import dev.postern.bench.harness.StdioClient;
import dev.postern.bench.harness.TimedResponse;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import tools.jackson.databind.JsonNode;

/**
 * Simulates an optimal model: completes each task with the fewest calls that a server's schema tools allow, and counts
 * the calls and the request and response bytes.
 */
final class ScriptedAgent {
    private static final String FILM_COUNT_TEMPLATE =
            "SELECT count(DISTINCT film.title) AS films %s WHERE customer.customer_id = 1";
    private static final String CUSTOMER_FILM_JOIN =
            "FROM customer JOIN rental ON rental.customer_id = customer.customer_id"
                    + " JOIN inventory ON inventory.inventory_id = rental.inventory_id"
                    + " JOIN film ON film.film_id = inventory.film_id";
    static final String FILM_COUNT_SQL = FILM_COUNT_TEMPLATE.formatted(CUSTOMER_FILM_JOIN);

    private final ServerUnderTest server;
    private final StdioClient client;
    int callCount;
    long byteCount;

    ScriptedAgent(ServerUnderTest server, StdioClient client) {
        this.server = server;
        this.client = client;
    }

    /** Finds the column that stores the loyalty tier. */
    void findColumn(String table) throws IOException {
        String responseText = switch (server) {
            case POSTERN ->
                callTool("search_schema", Map.of("query", "loyalty tier")).getText();
            case DBHUB ->
                callTool("search_objects", Map.of("object_type", "column", "pattern", "%loyalty%"))
                        .getText();
            case TOOLBOX -> callTool("list_tables", Map.of()).getText();
            case NPM -> describeTablesUntilFound(SchemaFixtures.TARGET_COLUMN);
        };
        assertContains(responseText, table, SchemaFixtures.TARGET_COLUMN);
    }

    void findColumnBySql(String table) throws IOException {
        assertContains(
                runQuery(
                                "SELECT table_name, column_name FROM information_schema.columns WHERE column_name LIKE '%loyalty%'")
                        .getText(),
                table,
                SchemaFixtures.TARGET_COLUMN);
    }

    private String describeTablesUntilFound(String column) throws IOException {
        for (JsonNode table : callTool("list_tables", Map.of()).parseResult().path("tables")) {
            String columns = describeTables(table.asString());
            if (columns.contains(column)) {
                return table.asString() + columns;
            }
        }
        return "";
    }

    /**
     * Counts the films that customer 1 rented. If a server shows no foreign keys, the agent guesses the join correctly.
     */
    void joinCustomerToFilm(String expectedFilmCount) throws IOException {
        String join = CUSTOMER_FILM_JOIN;
        if (server == ServerUnderTest.POSTERN) {
            join = callTool("find_joins", Map.of("tables", List.of("customer", "film")))
                    .parseResult()
                    .path("from")
                    .asString();
        } else {
            assertContains(listTables(), "rental", "inventory");
            assertContains(
                    describeTables("customer", "rental", "inventory", "film"),
                    "customer_id",
                    "inventory_id",
                    "film_id");
        }
        countFilms(join, expectedFilmCount);
    }

    void joinCustomerToFilmBySql(String expectedFilmCount) throws IOException {
        assertContains(
                runQuery("SELECT conrelid::regclass, pg_get_constraintdef(oid) FROM pg_constraint WHERE contype = 'f'")
                        .getText(),
                "inventory(inventory_id)");
        countFilms(CUSTOMER_FILM_JOIN, expectedFilmCount);
    }

    private void countFilms(String join, String expectedFilmCount) throws IOException {
        TimedResponse response = runQuery(FILM_COUNT_TEMPLATE.formatted(join));
        Assertions.assertTrue(
                server.extractRows(response).getFirst().path("films").asString().equals(expectedFilmCount),
                () -> "unexpected film count: " + response);
    }

    /** Describes the table only if the error does not contain {@code correctColumn}. */
    void recoverFromWrongColumn(String wrongColumn, String correctColumn, String expectedValue) throws IOException {
        String sql = "SELECT %s FROM customer WHERE customer_id = 1";
        TimedResponse errorResponse = runQuery(sql.formatted(wrongColumn));
        Assertions.assertTrue(
                errorResponse.isError(), () -> "expected an error for a missing column but got " + errorResponse);
        if (!errorResponse.getText().replace(wrongColumn, "").contains(correctColumn)) {
            assertContains(describeTables("customer"), correctColumn);
        }
        assertContains(runQuery(sql.formatted(correctColumn)).getText(), expectedValue);
    }

    private String listTables() throws IOException {
        return switch (server) {
            case POSTERN, NPM -> callTool("list_tables", Map.of()).getText();
            case DBHUB ->
                callTool("search_objects", Map.of("object_type", "table")).getText();
            case TOOLBOX ->
                callTool("list_tables", Map.of("output_format", "simple")).getText();
        };
    }

    private String describeTables(String... tables) throws IOException {
        if (server == ServerUnderTest.TOOLBOX) {
            return callTool("list_tables", Map.of("table_names", String.join(",", tables)))
                    .getText();
        }
        var responseText = new StringBuilder();
        for (String table : tables) {
            TimedResponse response = server == ServerUnderTest.DBHUB
                    ? callTool("search_objects", Map.of("object_type", "column", "schema", "public", "table", table))
                    : callTool("describe_table", Map.of("table", table));
            responseText.append(response.getText());
        }
        return responseText.toString();
    }

    private TimedResponse runQuery(String sql) throws IOException {
        return callAndCount(server.createQueryRequest(sql));
    }

    private TimedResponse callTool(String tool, Map<String, ?> arguments) throws IOException {
        return callAndCount(JsonRpcRequest.createToolCall(tool, arguments));
    }

    private TimedResponse callAndCount(JsonRpcRequest request) throws IOException {
        TimedResponse response = client.call(request);
        callCount++;
        byteCount += (request.params() + response.getText()).getBytes(UTF_8).length;
        return response;
    }

    private static void assertContains(String responseText, String... expectedTexts) {
        for (String expectedText : expectedTexts) {
            Assertions.assertTrue(
                    responseText.contains(expectedText), () -> expectedText + " is not in " + responseText);
        }
    }
}
