package dev.postern.datasource;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Hints for an unknown table or column, in a SELECT and in statements that the parser does not support. */
class NameHintTest {
    private static final TestDatabase DATABASE = TestDatabase.create("""
            CREATE TABLE customers (id int, email text);
            CREATE TABLE orders (id int, total int, buyers customers[])""");
    private static final ToolClient CLIENT = ToolClient.of(DATABASE.getUrl(), "PG_ALLOW_WRITE", "true");

    @AfterAll
    static void closeClient() {
        CLIENT.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            WITH c AS (SELECT sum(total) AS revenue FROM orders) SELECT revenue_amount FROM c | Did you mean revenue?
            SELECT s.grand_total FROM (SELECT id FROM orders) s                            | s has id.
            SELECT grand_total FROM (SELECT id FROM orders) s                              | The subquery has id.
            SELECT (SELECT c.price FROM customers c) FROM orders c                         | customers has id, email.
            SELECT o.email_address FROM orders o, customers                                | Did you mean email (in customers)?
            SELECT grand_total FROM orders, jsonb_each(NULL)                               | Did you mean total?
            SELECT grand_total FROM orders FOR UPDATE                                      | Did you mean total?
            SELECT xmlelement(name a), grand_total FROM orders                             | Did you mean total?
            INSERT INTO customers (email_address) VALUES (NULL)                            | Did you mean email?
            UPDATE orders SET grand_total = 1                                              | Did you mean total?
            UPDATE orders o SET total = c.price FROM customers AS c                        | customers has id, email.
            DELETE FROM orders USING customers WHERE email_address IS NULL                 | Did you mean email (in customers)?
            MERGE INTO orders USING customers c ON c.price = 1 WHEN MATCHED THEN DELETE    | customers has id, email.
            CREATE VIEW v AS SELECT grand_total FROM orders                                | Did you mean total?
            SELECT 1 FROM orders, public.custmers                                          | Did you mean public.customers?
            INSERT INTO public.custmers DEFAULT VALUES                                     | Did you mean public.customers?
            DELETE FROM ordrs                                                              | Did you mean orders?
            """)
    void suggestsNameThatStatementCanUse(String sql, String expectedHint) {
        assertThat(getHint(sql)).startsWith(expectedHint);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SELECT extract(year FROM missing.orders) FROM customers                  | Call list_tables
            SELECT ordrs.* FROM customers                                            | Call list_tables
            UPDATE customers SET id = 1 FROM orders a JOIN orders b ON (x.orders = 1) | Call list_tables
            SELECT (o).price FROM orders o                                           | Call describe_table
            UPDATE orders SET total = buyers[1].price                                | Call describe_table
            """)
    void addsNoSuggestionForMissingAliasOrField(String sql, String expectedHint) {
        assertThat(getHint(sql)).startsWith(expectedHint);
    }

    private static String getHint(String sql) {
        return CLIENT.callForError("execute", Map.of("sql", sql)).path("hint").asString("");
    }
}
