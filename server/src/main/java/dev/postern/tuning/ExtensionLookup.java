package dev.postern.tuning;

import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import java.util.List;
import java.util.Optional;

/** Looks up the schema of an extension, which is chosen at installation and may not be on the search path. */
final class ExtensionLookup {
    private ExtensionLookup() {}

    static SqlStatement createLookupStatement(String extensionName) {
        return SqlStatement.of(
                "SELECT extnamespace::pg_catalog.regnamespace AS schema_name FROM pg_catalog.pg_extension WHERE extname = $1",
                extensionName);
    }

    /** Returns the quoted schema name, or empty if the extension is not installed in this database. */
    static Optional<String> readSchemaName(List<Row> rows) {
        return rows.stream().findFirst().map(row -> row.getString("schema_name"));
    }
}
