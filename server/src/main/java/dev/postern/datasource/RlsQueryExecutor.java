package dev.postern.datasource;

import dev.postern.catalog.SecurityCatalog.SecuredRelation;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.SqlStatement;
import dev.postern.policy.AllowedRelation;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import dev.postern.sql.SqlQuoting;
import dev.postern.util.concurrent.CancellationToken;
import dev.postern.util.text.ControlCharacterEscaper;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.StringJoiner;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Defense in depth for the gate: runs a query in one round trip, read-only, as one tenant, under row-level security.
 */
final class RlsQueryExecutor {
    private static final Map<String, String> BASE_TRANSACTION_SETTINGS =
            Map.of("row_security", "on", "idle_in_transaction_session_timeout", "2s");

    private final Database database;

    /** Random, so that a query cannot forge the error of the RLS assertion. */
    private final String errorMarker = UUID.randomUUID().toString();

    private final Set<SecuredRelation> loggedTables = ConcurrentHashMap.newKeySet();

    RlsQueryExecutor(Database database) {
        this.database = database;
    }

    /** Enables row-level security, and sets {@code tenantSetting} to {@code tenant} unless that is null. */
    static TransactionContext createTransactionContext(String tenantSetting, @Nullable String tenant) {
        var settings = new HashMap<>(BASE_TRANSACTION_SETTINGS);
        if (tenant != null) {
            settings.put(tenantSetting, tenant);
        }
        return new TransactionContext(null, null, settings);
    }

    /**
     * @param context from {@link #createTransactionContext}
     * @param relations every relation that {@code statement} references
     */
    QueryResult executeQuery(
            TransactionContext context,
            SqlStatement statement,
            Collection<AllowedRelation> relations,
            ResultLimit limit,
            CancellationToken cancellation) {
        List<AllowedRelation> rlsRelations = relations.stream()
                .filter(relation -> !relation.guardedTables().isEmpty())
                .toList();
        List<SqlStatement> statements =
                rlsRelations.isEmpty() ? List.of(statement) : List.of(createRlsAssertion(rlsRelations), statement);
        try {
            return database.executeRead(context, statements, limit, cancellation)
                    .getLast();
        } catch (ProblemException e) {
            for (AllowedRelation relation : rlsRelations) {
                for (SecuredRelation table : relation.guardedTables()) {
                    if (e.getProblem().message().contains(formatFailureMarker(table))) {
                        logInactiveRls(table);
                        throw ErrorCode.BLOCKED_UNPROTECTED.createException(relation.getSqlName()
                                + " is unavailable because row-level security is not active on it.");
                    }
                }
            }
            throw e;
        }
    }

    /**
     * Creates a statement that fails, aborting the query after it, unless row-level security is active on each table.
     * The unreferenced CTE locks the tables first, so that no migration can commit between the assertion and the query.
     */
    private SqlStatement createRlsAssertion(List<AllowedRelation> relations) {
        var locks = new StringJoiner(",", "WITH locked AS (SELECT FROM ", ")");
        var checks = new StringJoiner(",", " SELECT ", "");
        var params = new ArrayList<@Nullable String>();
        for (AllowedRelation relation : relations) {
            locks.add(relation.getSqlName() + " t" + params.size());
            for (SecuredRelation table : relation.guardedTables()) {
                // As in the query, a view's base table is resolved by OID: the role may lack USAGE on its schema.
                boolean resolvesByName = table.equals(relation.catalogRelation());
                params.add(resolvesByName ? table.toSqlName() : Long.toString(table.oid()));
                checks.add("CASE WHEN pg_catalog.row_security_active($" + params.size() + "::pg_catalog."
                        + (resolvesByName ? "text" : "oid") + ") THEN '0' ELSE "
                        + SqlQuoting.quoteLiteral(formatFailureMarker(table))
                        + " END::pg_catalog.int4");
            }
        }
        return new SqlStatement(locks.toString() + checks, params);
    }

    private String formatFailureMarker(SecuredRelation table) {
        return table.oid() + " " + errorMarker;
    }

    private void logInactiveRls(SecuredRelation table) {
        if (loggedTables.add(table)) {
            String name = ControlCharacterEscaper.escapeText(table.toSqlName());
            LoggerFactory.getLogger(RlsQueryExecutor.class)
                    .warn(
                            "{} is unavailable: row-level security is no longer active on it. `postern policy check`"
                                    + " names the cause. The usual fix is: ALTER TABLE {} ENABLE ROW LEVEL SECURITY;",
                            name,
                            name);
        }
    }
}
