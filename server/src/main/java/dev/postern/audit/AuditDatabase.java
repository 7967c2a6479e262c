package dev.postern.audit;

import dev.postern.config.AuditSettings;
import dev.postern.config.ConnectionSettings;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.config.ToolSettings;
import dev.postern.db.Database;
import dev.postern.db.SessionMode;
import dev.postern.db.TransactionContext;
import dev.postern.db.conninfo.InheritedTlsSettings;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ProblemException;
import dev.postern.util.concurrent.CancellationToken;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;

/**
 * Connects to the database in {@code AUDIT_LOG}, and checks that the role has the privileges of a writer or an auditor.
 */
public final class AuditDatabase {
    private static final SqlStatement PRIVILEGES_QUERY = SqlStatement.of("""
            SELECT pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_table_privilege(c.oid, 'INSERT')
                       AS can_insert,
                   pg_catalog.has_schema_privilege(n.oid, 'USAGE') AND pg_catalog.has_table_privilege(c.oid, 'SELECT')
                       AS can_select,
                   pg_catalog.has_table_privilege(c.oid, 'DELETE, TRUNCATE')
                       OR pg_catalog.has_any_column_privilege(c.oid, 'SELECT, UPDATE')
                       OR pg_catalog.pg_has_role(c.relowner, 'MEMBER') AS can_read_or_modify
            FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
            WHERE n.nspname = 'postern_audit' AND c.relname = 'records' AND c.relpersistence = 'p'""");

    private AuditDatabase() {}

    static Database openForServer(Settings settings) {
        return open(settings, "5s", privileges -> {
            if (!privileges.getBoolean("can_insert") || privileges.getBoolean("can_read_or_modify")) {
                return "a server's role must have INSERT on postern_audit.records, and no other privilege on"
                        + " it. Use postern_audit_writer, which `postern audit sql` creates.";
            }
            return "";
        });
    }

    public static Database openForCommands(Settings settings) {
        return open(
                settings,
                "1h",
                privileges -> privileges.getBoolean("can_select")
                        ? ""
                        : "this role cannot read postern_audit.records. For the audit commands, set AUDIT_LOG to a URL"
                                + " with the role postern_auditor.");
    }

    /** Omits the hint, because the hints of {@code ErrorCode} refer to the settings of the main database. */
    public static String describeError(ProblemException e) {
        return e.getProblem().message() + " (" + e.getProblem().code() + ")";
    }

    /** @param privilegeValidator returns an error message, or an empty string if the privileges are valid */
    private static Database open(Settings settings, String statementTimeout, Function<Row, String> privilegeValidator) {
        Database database = null;
        String errorMessage;
        try {
            database = new Database(buildConnectionSettings(settings, statementTimeout), SessionMode.INTERNAL);
            List<Row> privileges =
                    database.queryRows(TransactionContext.ADMINISTRATIVE, PRIVILEGES_QUERY, new CancellationToken());
            errorMessage = privileges.isEmpty()
                    ? database.describeTarget()
                            + " has no table postern_audit.records. `postern audit sql` prints its SQL."
                    : privilegeValidator.apply(privileges.getFirst());
            if (errorMessage.isEmpty()) {
                return database;
            }
        } catch (ProblemException e) {
            errorMessage = describeError(e);
        } catch (SettingsException e) {
            errorMessage = String.valueOf(e.getMessage());
        }
        if (database != null) {
            database.close();
        }
        throw new SettingsException(
                "AUDIT_LOG: " + errorMessage.replace(ConnectionSettings.DATABASE_URL.name(), "the URL"));
    }

    /**
     * Uses only the URL and the TLS requirements. The main database's password, tunnel, role and options must not
     * apply.
     */
    static Settings buildConnectionSettings(Settings settings, String statementTimeout) {
        var variables = new HashMap<>(Map.of(
                ConnectionSettings.DATABASE_URL.name(),
                settings.get(AuditSettings.LOG),
                ConnectionSettings.CONNECT_TIMEOUT.name(),
                "5s",
                ToolSettings.STATEMENT_TIMEOUT.name(),
                statementTimeout));
        // These only locate the password file, whose entries specify their own host and role.
        for (String variable : List.of("HOME", "APPDATA", "PGPASSFILE")) {
            settings.findEnvironmentVariable(variable).ifPresent(value -> variables.put(variable, value));
        }
        variables.putAll(InheritedTlsSettings.selectVariables(settings));
        return Settings.of(variables);
    }
}
