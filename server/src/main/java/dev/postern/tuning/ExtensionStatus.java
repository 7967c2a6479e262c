package dev.postern.tuning;

import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** The setup steps that are still required for an extension that the tuning tools use. */
public record ExtensionStatus(String name, boolean needsPackage, boolean needsPreload, boolean needsCreate) {
    public static final String PG_STAT_STATEMENTS = "pg_stat_statements";
    public static final String HYPOPG = "hypopg";

    /**
     * Detects preloading by the module's settings, which exist only once it is loaded and are visible to every role.
     */
    private static final String STATUS_SQL = """
            SELECT NOT EXISTS (SELECT FROM pg_catalog.pg_available_extensions() WHERE name = $1) AS needs_package,
              $1 = 'pg_stat_statements'
                AND NOT EXISTS (SELECT FROM pg_catalog.pg_show_all_settings() WHERE name = 'pg_stat_statements.max')
                AS needs_preload,
              NOT EXISTS (SELECT FROM pg_catalog.pg_extension WHERE extname = $1) AS needs_create
            FROM (SELECT) postern_own""";

    public static ExtensionStatus load(String name, Function<SqlStatement, List<Row>> runQuery) {
        Row row = runQuery.apply(SqlStatement.of(STATUS_SQL, name)).getFirst();
        return new ExtensionStatus(
                name, row.getBoolean("needs_package"), row.getBoolean("needs_preload"), row.getBoolean("needs_create"));
    }

    public boolean isReady() {
        return !needsPackage && !needsPreload && !needsCreate;
    }

    /** Returns the remaining steps in order, or an empty string if there are none. */
    public String describeSetup() {
        var steps = new ArrayList<String>();
        if (needsPackage) {
            steps.add("Install the package that provides " + name + " on the database server first.");
        }
        if (needsPreload) {
            steps.add("Add " + name + " to shared_preload_libraries, and restart PostgreSQL.");
        }
        if (needsCreate) {
            steps.add((steps.isEmpty() ? "Run" : "Then run") + " CREATE EXTENSION " + name + ".");
        }
        return String.join(" ", steps);
    }
}
