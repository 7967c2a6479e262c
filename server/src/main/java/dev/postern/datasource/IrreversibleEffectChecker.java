package dev.postern.datasource;

import dev.postern.db.Transaction;
import dev.postern.db.value.ArrayLiteral;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.guard.EmbeddedSql;
import dev.postern.guard.IrreversibleEffectFinder;
import dev.postern.guard.IrreversibleEffectFinder.ObjectUse;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import dev.postern.sql.TokenizedStatement;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Refuses a statement that a rollback would not undo. It follows the functions, triggers, views, rules and defaults that
 * the statement may run, with one catalog query for each level of indirection.
 */
final class IrreversibleEffectChecker {
    /**
     * For each use of an object, the code that it may run: a description, the SQL text (null if it cannot be inspected),
     * and whether its names may be resolved under another search path.
     */
    private static final String FIND_CODE_SQL = """
            WITH uses AS (
              SELECT *, CASE operation WHEN 'INSERT' THEN 4 WHEN 'DELETE' THEN 8 WHEN 'UPDATE' THEN 16
                          WHEN 'TRUNCATE' THEN 32 ELSE 0 END AS event_bit,
                     CASE operation WHEN 'INSERT' THEN 'INSERT INTO' WHEN 'DELETE' THEN 'DELETE FROM'
                       ELSE operation END AS command
              FROM ROWS FROM (pg_catalog.unnest($1::pg_catalog.text[]), pg_catalog.unnest($2::pg_catalog.text[]),
                              pg_catalog.unnest($3::pg_catalog.name[]), pg_catalog.unnest($4::pg_catalog.bool[]))
                AS u(operation, schema, name, any_schema)
            ), relations AS (
              SELECT u.*, c.oid, c.relkind, c.oid::pg_catalog.regclass::pg_catalog.text AS label
              FROM uses u JOIN pg_catalog.pg_class c ON c.relname = u.name
                JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
              WHERE (u.event_bit > 0 OR u.operation IN ('READ', 'REFRESH'))
                AND CASE WHEN u.schema IS NULL OR u.schema = 'pg_temp'
                  THEN u.any_schema OR pg_catalog.pg_table_is_visible(c.oid) ELSE n.nspname = u.schema END
            ), targets AS (SELECT * FROM relations WHERE event_bit > 0)
            SELECT 'function ' || p.oid::pg_catalog.regproc AS description,
                   CASE WHEN l.lanispl AND NOT l.lanpltrusted THEN NULL
                     WHEN p.prosrc = '' THEN pg_catalog.pg_get_functiondef(p.oid) ELSE p.prosrc END AS code,
                   p.proconfig IS NOT NULL AS may_change_search_path
            FROM uses u JOIN pg_catalog.pg_proc p ON p.proname = u.name
              JOIN pg_catalog.pg_namespace n ON n.oid = p.pronamespace
              JOIN pg_catalog.pg_language l ON l.oid = p.prolang
            WHERE u.operation = 'CALL' AND p.oid >= 16384 AND l.lanname NOT IN ('c', 'internal')
              AND CASE WHEN u.schema IS NULL OR u.schema = 'pg_temp'
                THEN u.any_schema OR pg_catalog.pg_function_is_visible(p.oid) ELSE n.nspname = u.schema END
            UNION SELECT 'aggregate ' || p.proname, pg_catalog.format('%s(), %s()', a.aggtransfn, a.aggfinalfn), false
            FROM uses u JOIN pg_catalog.pg_proc p ON p.proname = u.name JOIN pg_catalog.pg_aggregate a ON a.aggfnoid = p.oid
            WHERE u.operation = 'CALL' AND p.oid >= 16384
            UNION SELECT 'operator ' || o.oprname, o.oprcode || '()', false
            FROM uses u JOIN pg_catalog.pg_operator o ON o.oprname = u.name JOIN pg_catalog.pg_proc p ON p.oid = o.oprcode
            WHERE u.operation = 'OPERATOR' AND o.oid >= 16384 AND p.provolatile = 'v'
            UNION SELECT 'prepared statement ' || s.name,
                   pg_catalog.regexp_replace(s.statement, 'prepare', '', 'i'), false
            FROM uses u JOIN pg_catalog.pg_prepared_statements s ON s.name = u.name WHERE u.operation = 'EXECUTE'
            UNION SELECT 'event trigger ' || e.evtname, e.evtfoid::pg_catalog.regproc || '()', false
            FROM pg_catalog.pg_event_trigger e
            WHERE e.evtenabled IN ('O', 'A') AND e.evtevent <> 'login' AND EXISTS (SELECT FROM uses WHERE operation = 'DDL')
            UNION SELECT 'trigger ' || g.tgname, g.tgfoid::pg_catalog.regproc || '()', false
            FROM targets t JOIN pg_catalog.pg_trigger g ON g.tgrelid = t.oid
            WHERE g.tgenabled <> 'D' AND g.tgtype & t.event_bit > 0
            UNION SELECT 'the definition of ' || r.label, pg_catalog.pg_get_ruledef(w.oid), false
            FROM relations r JOIN pg_catalog.pg_rewrite w ON w.ev_class = r.oid
            WHERE r.oid >= 16384 AND CASE w.ev_type WHEN '1' THEN r.relkind = 'v' OR r.operation = 'REFRESH'
              WHEN '2' THEN r.operation = 'UPDATE' WHEN '3' THEN r.operation = 'INSERT' ELSE r.operation = 'DELETE' END
            UNION SELECT 'view ' || t.label, t.command || ' ' || d.refobjid::pg_catalog.regclass, false
            FROM targets t JOIN pg_catalog.pg_rewrite w ON w.ev_class = t.oid AND w.ev_type = '1'
              JOIN pg_catalog.pg_depend d ON d.classid = w.tableoid AND d.objid = w.oid
            WHERE d.refclassid = 'pg_catalog.pg_class'::pg_catalog.regclass AND d.refobjid <> t.oid
            UNION SELECT 'table ' || t.label, t.command || ' ' || i.inhrelid::pg_catalog.regclass, false
            FROM targets t JOIN pg_catalog.pg_inherits i ON i.inhparent = t.oid
            UNION SELECT 'foreign key ' || k.conname,
                   CASE WHEN t.operation = 'TRUNCATE' OR t.operation = 'DELETE' AND k.confdeltype = 'c'
                     THEN t.command ELSE 'UPDATE' END || ' ' || k.conrelid::pg_catalog.regclass, false
            FROM targets t JOIN pg_catalog.pg_constraint k ON k.confrelid = t.oid
            WHERE CASE t.operation WHEN 'DELETE' THEN k.confdeltype IN ('c', 'n', 'd')
              WHEN 'UPDATE' THEN k.confupdtype IN ('c', 'n', 'd') ELSE t.operation = 'TRUNCATE' END
            UNION SELECT 'an expression of ' || r.label,
                   f.function_oid[1]::pg_catalog.oid::pg_catalog.regproc || '()', false
            FROM relations r, LATERAL (
                SELECT adbin::pg_catalog.text FROM pg_catalog.pg_attrdef
                WHERE adrelid = r.oid AND r.operation IN ('INSERT', 'UPDATE')
                UNION ALL SELECT pg_catalog.concat(y.typdefaultbin, k.conbin)
                FROM pg_catalog.pg_attribute a JOIN pg_catalog.pg_type y ON y.oid = a.atttypid
                  LEFT JOIN pg_catalog.pg_constraint k ON k.contypid = y.oid
                WHERE a.attrelid = r.oid AND y.typtype = 'd' AND r.operation IN ('INSERT', 'UPDATE')
                UNION ALL SELECT conbin::pg_catalog.text FROM pg_catalog.pg_constraint
                WHERE conrelid = r.oid AND r.operation IN ('INSERT', 'UPDATE')
                UNION ALL SELECT pg_catalog.concat(polqual, polwithcheck) FROM pg_catalog.pg_policy WHERE polrelid = r.oid
              ) e(tree), pg_catalog.regexp_matches(e.tree, ':funcid ([0-9]+)', 'g') f(function_oid)
            UNION SELECT 'foreign table ' || t.label, NULL, false
            FROM targets t JOIN pg_catalog.pg_foreign_table f ON f.ftrelid = t.oid
              JOIN pg_catalog.pg_foreign_server s ON s.oid = f.ftserver
              JOIN pg_catalog.pg_foreign_data_wrapper w ON w.oid = s.srvfdw JOIN pg_catalog.pg_proc p ON p.oid = w.fdwhandler
            WHERE p.proname <> 'postgres_fdw_handler'""";

    /** Creating one of these objects stores code or references a function, but does not run it. */
    private static final Set<String> DEFINED_OBJECTS =
            Set.of("function", "procedure", "view", "trigger", "rule", "policy");

    private record Lookup(ObjectUse use, boolean matchesAnySchema) {}

    private final SqlStatement statement;
    private final TokenizedStatement tokens;
    private final String argumentName;
    private final Set<Lookup> visitedLookups = new HashSet<>();
    private final List<Lookup> pendingLookups = new ArrayList<>();
    private boolean hasInspectedArguments;

    /** Checks the text of the statement. {@code argumentName} is {@code dryRun} or {@code maxRows}. */
    IrreversibleEffectChecker(SqlStatement statement, String argumentName) {
        this.statement = statement;
        this.tokens = statement.getOrCreateTokens();
        this.argumentName = argumentName;
        if (onlyDefinesCode()) {
            addLookup(new Lookup(new ObjectUse(IrreversibleEffectFinder.Operation.DDL, null, ""), false));
            return;
        }
        checkBlockLanguage();
        for (TokenizedStatement embeddedSql : EmbeddedSql.expandStatements(tokens, statement.params())) {
            if (IrreversibleEffectFinder.onlyAdvancesSequence(embeddedSql)) {
                throw createRejection("A rollback would not undo nextval");
            }
            inspectCode(embeddedSql, null, false);
        }
    }

    /** Checks the code that the statement may run indirectly. */
    void checkCatalog(Transaction transaction) {
        while (!pendingLookups.isEmpty()) {
            var query = SqlStatement.of(
                    FIND_CODE_SQL,
                    formatArray(lookup -> lookup.use().operation()),
                    formatArray(lookup -> lookup.use().schema()),
                    formatArray(lookup -> lookup.use().name()),
                    formatArray(Lookup::matchesAnySchema));
            pendingLookups.clear();
            for (Row row : transaction.run(query, ResultLimit.NONE).rows()) {
                inspectObject(
                        row.getString("description"),
                        row.getStringOrNull("code"),
                        row.getBoolean("may_change_search_path"));
            }
        }
    }

    private void inspectObject(String description, @Nullable String code, boolean hasOwnSearchPath) {
        if (code == null) {
            throw createRejection("Postern cannot verify that a rollback would undo the effects of " + description);
        }
        var body = TokenizedStatement.tokenizeLeniently(code);
        for (TokenizedStatement embeddedSql : EmbeddedSql.expandStatements(body, List.of())) {
            inspectCode(embeddedSql, description, hasOwnSearchPath);
        }
        if (!hasInspectedArguments && EmbeddedSql.runsDynamicSql(body)) {
            hasInspectedArguments = true;
            for (String text : EmbeddedSql.listStrings(tokens, statement.params())) {
                inspectObject(description, text, hasOwnSearchPath);
            }
        }
    }

    private void inspectCode(TokenizedStatement code, @Nullable String description, boolean hasOwnSearchPath) {
        String effect = IrreversibleEffectFinder.findEffect(code).orElse(null);
        if (effect != null) {
            throw createRejection(
                    "A rollback would not undo " + effect + (description == null ? "" : " in " + description));
        }
        boolean matchesAnySchema = hasOwnSearchPath
                || code.getTokens().stream().anyMatch(token -> token.value().equals("search_path"));
        for (ObjectUse use : IrreversibleEffectFinder.listObjectUses(code)) {
            addLookup(new Lookup(use, matchesAnySchema));
        }
    }

    private void addLookup(Lookup lookup) {
        if (visitedLookups.add(lookup)) {
            pendingLookups.add(lookup);
        }
    }

    private boolean onlyDefinesCode() {
        int index = tokens.get(1).isWord("or") ? 3 : 1;
        return tokens.get(0).isWord("create") && tokens.isKeyword(index, DEFINED_OBJECTS);
    }

    private void checkBlockLanguage() {
        for (int i = 0; tokens.getFirstToken().isWord("do") && i < tokens.size(); i++) {
            String language = tokens.get(i + 1).value();
            if (tokens.get(i).isWord("language") && !language.equals("plpgsql")) {
                throw createRejection("Postern cannot verify that a rollback would undo a DO block in " + language);
            }
        }
    }

    private String formatArray(Function<Lookup, @Nullable Object> field) {
        return ArrayLiteral.formatLiteral(pendingLookups.stream().map(field).toList());
    }

    private ProblemException createRejection(String reason) {
        return ErrorCode.NOT_SUPPORTED
                .createProblem(reason + ", so the statement cannot run with " + argumentName + ".")
                .withHint("Nothing was run. Use query with a SELECT to preview the affected rows.")
                .toException();
    }
}
