package dev.postern.db.value;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import dev.postern.config.Settings;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.testing.TestDatabase;
import dev.postern.util.concurrent.CancellationToken;
import java.util.Map;
import org.junit.jupiter.api.Test;

class RowTest {
    @Test
    void readsValuesByColumnName() {
        Row row =
                queryRow("SELECT NULL AS absent, 'é' AS text, true AS flag, 7 AS count, '{a,NULL,b}'::text[] AS list");

        assertThat(row.getStringOrNull("absent")).isNull();
        assertThat(row.getString("text")).isEqualTo("é");
        assertThat(row.getBoolean("flag")).isTrue();
        assertThat(row.getLong("count")).isEqualTo(7);
        assertThat(row.getStringList("list")).containsExactly("a", "b");
    }

    @Test
    void rejectsMissingAndAmbiguousColumnNames() {
        Row row = queryRow("SELECT 1 AS id, 2 AS id");

        assertThatIllegalArgumentException().isThrownBy(() -> row.getLong("id")).withMessageContaining("named id");
        assertThatIllegalArgumentException()
                .isThrownBy(() -> row.getLong("oid"))
                .withMessageContaining("named oid");
    }

    private static Row queryRow(String sql) {
        try (var database = new Database(Settings.of(Map.of("DATABASE_URL", new TestDatabase("postgres").getUrl())))) {
            return database.queryRows(TransactionContext.ADMINISTRATIVE, SqlStatement.of(sql), new CancellationToken())
                    .getFirst();
        }
    }
}
