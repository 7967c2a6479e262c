package dev.postern.sql;

import java.util.Set;

/** Detects statements that create or change the session state on which later statements depend. */
public final class SessionSetup {
    private static final Set<String> COMMANDS = Set.of(
            "set",
            "reset",
            "prepare",
            "deallocate",
            "declare",
            "fetch",
            "move",
            "close",
            "discard",
            "unlisten",
            "load");

    /** PostgreSQL has no USE, but a client that sends it expects later statements to use another database or schema. */
    private static final Set<String> OTHER_SETUP_COMMANDS = Set.of("lock", "use");

    private static final Set<String> FUNCTIONS = Set.of(
            "set_config",
            "pg_advisory_lock",
            "pg_advisory_lock_shared",
            "pg_try_advisory_lock",
            "pg_try_advisory_lock_shared");
    private static final Set<String> TEMPORARY = Set.of("temp", "temporary");
    private static final Set<String> CREATE_MODIFIERS = Set.of("or", "replace", "global", "local");
    private static final Set<String> CREATE_NAME_PREFIXES =
            Set.of("table", "view", "sequence", "function", "procedure", "type", "domain", "exists");
    private static final Set<String> BLOCK_KEYWORDS = Set.of("begin", "then", "else", "loop");
    private static final Set<String> SETTING_COMMANDS = Set.of("set", "reset");

    private SessionSetup() {}

    /** Whether the statement is a session command, creates a temporary object, or selects only session functions. */
    public static boolean affectsOnlySession(TokenizedStatement tokens) {
        int start = tokens.findFirstIndex();
        return tokens.startsWith(COMMANDS)
                || createsTemporaryObject(tokens, start)
                || (tokens.get(start).isWord("select") && selectsOnlySessionState(tokens, start));
    }

    /** Whether any statement in {@code sql}, which need not be valid, would set up the session. */
    public static boolean occursIn(String sql) {
        var tokens = TokenizedStatement.tokenizeLeniently(TransactionStartDetector.normalizeText(sql));
        boolean isInDoStatement = false;
        for (int index = 0; index < tokens.size(); index++) {
            Token token = tokens.get(index);
            if (tokens.isStatementStart(index)) {
                if (tokens.isKeyword(index, COMMANDS) || tokens.isKeyword(index, OTHER_SETUP_COMMANDS)) {
                    return true;
                }
                isInDoStatement = token.isWord("do");
            }
            if (startsSetupClause(tokens, index)
                    || (isInDoStatement && token.kind() == Token.Kind.STRING && occursInBlock(token.value(), true))) {
                return true;
            }
        }
        return false;
    }

    /** @param scansStrings whether to scan string constants too, which EXECUTE may run */
    private static boolean occursInBlock(String body, boolean scansStrings) {
        var tokens = TokenizedStatement.tokenizeLeniently(body);
        for (int index = 0; index < tokens.size(); index++) {
            Token token = tokens.get(index);
            boolean startsStatement = tokens.isStatementStart(index) || tokens.isKeyword(index - 1, BLOCK_KEYWORDS);
            if ((startsStatement && tokens.isKeyword(index, SETTING_COMMANDS))
                    || startsSetupClause(tokens, index)
                    || (scansStrings && token.kind() == Token.Kind.STRING && occursInBlock(token.value(), false))) {
                return true;
            }
        }
        return false;
    }

    private static boolean startsSetupClause(TokenizedStatement tokens, int index) {
        return isSessionFunctionCall(tokens, index)
                || createsTemporaryObject(tokens, index)
                || isIntoTemporaryTable(tokens, index);
    }

    private static boolean isSessionFunctionCall(TokenizedStatement tokens, int index) {
        return tokens.get(index).isName()
                && FUNCTIONS.contains(tokens.get(index).value())
                && tokens.get(index + 1).isSymbol("(");
    }

    private static boolean createsTemporaryObject(TokenizedStatement tokens, int start) {
        if (!tokens.get(start).isWord("create")) {
            return false;
        }
        int index = start + 1;
        while (tokens.isKeyword(index, CREATE_MODIFIERS)) {
            index++;
        }
        if (tokens.isKeyword(index, TEMPORARY)) {
            return true;
        }
        if (tokens.get(index + 1).isWord("if")) {
            index += 3;
        }
        return tokens.isKeyword(index, CREATE_NAME_PREFIXES) && "pg_temp".equals(tokens.getQualifier(index + 3));
    }

    /** In INSERT INTO and MERGE INTO, {@code temp} is a table's name. */
    private static boolean isIntoTemporaryTable(TokenizedStatement tokens, int index) {
        return tokens.get(index).isWord("into")
                && !tokens.isKeyword(index - 1, Set.of("insert", "merge"))
                && tokens.isKeyword(index + 1, TEMPORARY)
                && tokens.get(index + 2).isName()
                && !tokens.get(index + 2).isWord("from");
    }

    private static boolean selectsOnlySessionState(TokenizedStatement tokens, int selectIndex) {
        boolean hasOnlySessionCalls = isSessionFunctionCall(tokens, tokens.findNameEnd(selectIndex + 1));
        for (int index = selectIndex + 1;
                !tokens.isTerminator(index) && !tokens.get(index).isWord("from");
                index = tokens.findNextSibling(index)) {
            if (isIntoTemporaryTable(tokens, index)) {
                return true;
            }
            if (tokens.get(index).isSymbol(",")) {
                hasOnlySessionCalls &= isSessionFunctionCall(tokens, tokens.findNameEnd(index + 1));
            }
        }
        return hasOnlySessionCalls;
    }
}
