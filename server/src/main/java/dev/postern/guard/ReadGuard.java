package dev.postern.guard;

import dev.postern.config.Settings;
import dev.postern.guard.DangerousFunctions.SideEffect;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * Validates a read in direct mode, and rejects what a rolled-back READ ONLY transaction would not prevent. It inspects
 * only tokens, so unknown syntax never causes a rejection. It does not inspect views or user-defined functions.
 */
public final class ReadGuard {
    private static final Set<String> READ_COMMANDS = Set.of("select", "with", "values", "table", "show");
    private static final Set<String> SELECT = Set.of("select");
    private static final Set<String> EXPLAIN_FLAGS = Set.of("analyze", "analyse", "verbose");
    private static final Set<String> KEYWORDS_BEFORE_CTE_BODY = Set.of("as", "materialized");
    private static final Set<String> OTHER_COMMANDS = Set.of("""
            abort alter analyse analyze begin call checkpoint close cluster comment commit copy create deallocate \
            declare delete discard do drop end execute fetch grant import insert listen load lock merge move notify \
            prepare reassign refresh reindex release reset revoke rollback savepoint security set start truncate \
            unlisten update vacuum""".split(" ", 0));

    /** These functions require several arguments, so {@code t.name} is never a call. */
    private static final Set<String> MULTI_ARGUMENT_FUNCTIONS = Set.of("set_config", "ts_rewrite", "connectby");

    /** Limits lookahead and lookbehind, so that the check runs in linear time. */
    private static final int MAX_SCANNED_TOKENS = 1000;

    private final FunctionPatterns allowedFunctions;

    public ReadGuard(Settings settings) {
        this.allowedFunctions = FunctionPatterns.of(settings);
    }

    /** @throws ProblemException unless {@code statement} is a single read that exposes no password */
    public void checkStatement(TokenizedStatement statement, List<? extends @Nullable Object> params) {
        rejectSecondStatement(statement);
        CommonStatementChecks.requireStatement(statement);
        rejectOtherCommands(statement);
        rejectInto(statement);
        rejectRowChanges(statement);
        rejectDangerousCalls(statement);
        CommonStatementChecks.rejectPasswordAccess(statement, params);
    }

    private static void rejectSecondStatement(TokenizedStatement statement) {
        Token secondStart = statement.findSecondStatement().orElse(null);
        if (secondStart != null) {
            throw ErrorCode.SYNTAX_ERROR
                    .createProblem("cannot insert multiple commands into a prepared statement")
                    .withHint("Send one statement in each call.")
                    .withPositionAtIndex(statement.getSql(), secondStart.start())
                    .toException();
        }
    }

    private static void rejectOtherCommands(TokenizedStatement statement) {
        int firstIndex = statement.findFirstIndex();
        int start = statement.get(firstIndex).isWord("explain")
                ? skipExplainOptions(statement, firstIndex + 1)
                : firstIndex;
        Token command = statement.get(statement.skipSymbols("(", start));
        if (command.isAnyWord(OTHER_COMMANDS)) {
            throw createReadOnlyError(statement, command, command.value().toUpperCase(Locale.ROOT));
        }
        if (!command.isAnyWord(READ_COMMANDS)) {
            String excerpt = statement.getSql().substring(command.start(), command.end());
            throw ErrorCode.SYNTAX_ERROR
                    .createProblem(
                            excerpt.isEmpty()
                                    ? "syntax error at end of input"
                                    : "syntax error at or near \"" + excerpt + "\"")
                    .withPositionAtIndex(statement.getSql(), command.start())
                    .toException();
        }
    }

    /** Under EXPLAIN ANALYZE, SELECT INTO creates its table even in a READ ONLY transaction. */
    private static void rejectInto(TokenizedStatement statement) {
        boolean isLabel = false;
        for (int i = 1; i < statement.size(); i++) {
            Token previous = statement.get(i - 1);
            // Any keyword can follow a dot or AS, even AS itself.
            isLabel = previous.isSymbol(".") || (previous.isWord("as") && !isLabel);
            if (statement.get(i).isWord("into") && !isLabel) {
                boolean isInsertOrMerge = previous.isWord("insert") || previous.isWord("merge");
                throw createReadOnlyError(
                        statement,
                        statement.get(i),
                        isInsertOrMerge ? previous.value().toUpperCase(Locale.ROOT) : "SELECT INTO");
            }
        }
    }

    /** A READ ONLY transaction lets WITH modify a temporary table, and the rollback would silently undo that. */
    private static void rejectRowChanges(TokenizedStatement statement) {
        boolean followsWith = false;
        for (int i = 0; i < statement.size(); i++) {
            followsWith |= statement.get(i).isWord("with");
            if (followsWith && isRowChangeStart(statement, i)) {
                throw createReadOnlyError(
                        statement, statement.get(i), statement.get(i).value().toUpperCase(Locale.ROOT));
            }
        }
    }

    /**
     * Checks the surrounding tokens, because {@code delete} and {@code update} can be column names, as in
     * {@code SELECT (delete), update FROM t}.
     */
    private static boolean isRowChangeStart(TokenizedStatement statement, int index) {
        Token previous = statement.get(index - 1);
        if (statement.get(index).isWord("delete")) {
            boolean opensQuery = previous.isSymbol("(") && statement.isKeyword(index - 2, KEYWORDS_BEFORE_CTE_BODY);
            return (opensQuery || previous.isSymbol(")"))
                    && statement.get(index + 1).isWord("from");
        }
        if (!statement.get(index).isWord("update") || !(previous.isSymbol("(") || previous.isSymbol(")"))) {
            return false;
        }
        int nextIndex = statement.findNameEnd(statement.get(index + 1).isWord("only") ? index + 2 : index + 1) + 1;
        nextIndex += statement.get(nextIndex).isWord("as") ? 1 : 0;
        return (statement.get(index + 1).isWord("only") || statement.isIdentifier(index + 1))
                && (statement.get(nextIndex).isWord("set")
                        || statement.get(nextIndex + 1).isWord("set"));
    }

    /** PostgreSQL calls {@code f} for {@code f(x)}, for {@code (x).f} and for {@code TREAT(x AS f)}. */
    private void rejectDangerousCalls(TokenizedStatement statement) {
        boolean afterTreat = false;
        for (int i = 1; i < statement.size() - 1; i++) {
            Token name = statement.get(i);
            boolean hasArguments = statement.get(i + 1).isSymbol("(");
            afterTreat |= name.isWord("treat") && hasArguments;
            SideEffect sideEffect = name.isName()
                    ? DangerousFunctions.findSideEffect(name.value()).orElse(null)
                    : null;
            if (sideEffect == null) {
                continue;
            }
            boolean afterDot = i > 1 && statement.get(i - 1).isSymbol(".");
            boolean isCalled = hasArguments
                    ? !isHarmlessOverload(statement, i)
                    : (afterDot || afterTreat)
                            && !MULTI_ARGUMENT_FUNCTIONS.contains(name.value())
                            && !isTable(statement, i);
            boolean isAllowed = (afterDot && hasArguments)
                    ? allowedFunctions.matches(statement.get(i - 2).value(), name.value())
                    : allowedFunctions.matchesUnqualified(name.value());
            if (isCalled && !isAllowed) {
                throw (sideEffect == SideEffect.USES_FILES && !name.value().startsWith("lo_")
                                ? ErrorCode.FUNCTION_REFUSED
                                : ErrorCode.READ_ONLY)
                        .createProblem(name.value() + " " + sideEffect.getDescription()
                                + ", so it is not allowed in a read-only call")
                        .withHint("The operator can allow it with ALLOWED_FUNCTIONS=" + name.value() + ".")
                        .withPositionAtIndex(statement.getSql(), name.start())
                        .toException();
            }
        }
    }

    /**
     * Whether the token at {@code nameIndex} ends a {@code schema.name} after TABLE, JOIN or the FROM of a query. False
     * for {@code trim(a FROM t.f)}.
     */
    private static boolean isTable(TokenizedStatement statement, int nameIndex) {
        int keywordIndex = nameIndex - 3;
        if (statement.getQualifier(nameIndex) == null) {
            return false;
        }
        if (!statement.get(keywordIndex).isWord("from")) {
            return statement.get(keywordIndex).isWord("table")
                    || statement.get(keywordIndex).isWord("join");
        }
        if (keywordIndex == 0 || statement.get(keywordIndex - 1).isWord("distinct")) {
            return false;
        }
        int endIndex = Math.max(0, keywordIndex - MAX_SCANNED_TOKENS) - 1;
        return statement.findAtSameDepth(keywordIndex - 1, endIndex, index -> statement.isKeyword(index, SELECT))
                != endIndex;
    }

    /** With three arguments, ts_rewrite runs no SQL. */
    private static boolean isHarmlessOverload(TokenizedStatement statement, int nameIndex) {
        if (!statement.get(nameIndex).value().equals("ts_rewrite")) {
            return false;
        }
        int endIndex = nameIndex + MAX_SCANNED_TOKENS;
        IntPredicate isComma = index -> statement.get(index).isSymbol(",");
        int firstCommaIndex = statement.findAtSameDepth(nameIndex + 2, endIndex, isComma);
        return firstCommaIndex != endIndex
                && statement.findAtSameDepth(firstCommaIndex + 1, endIndex, isComma) != endIndex;
    }

    private static int skipExplainOptions(TokenizedStatement statement, int from) {
        int index = from;
        // EXPLAIN (SELECT 1) has no options. PostgreSQL rejects an option named like a read command.
        if (statement.get(index).isSymbol("(")
                && !statement.get(statement.skipSymbols("(", index)).isAnyWord(READ_COMMANDS)) {
            while (index < statement.size() - 1 && !statement.get(index).isSymbol(")")) {
                index++;
            }
            return Math.min(index + 1, statement.size() - 1);
        }
        while (statement.get(index).isAnyWord(EXPLAIN_FLAGS)) {
            index++;
        }
        return index;
    }

    private static ProblemException createReadOnlyError(TokenizedStatement statement, Token token, String command) {
        return ErrorCode.READ_ONLY
                .createProblem("cannot execute " + command + " in a read-only transaction")
                .withPositionAtIndex(statement.getSql(), token.start())
                .toException();
    }
}
