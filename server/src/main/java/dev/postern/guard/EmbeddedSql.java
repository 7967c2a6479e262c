package dev.postern.guard;

import dev.postern.guard.DangerousFunctions.SideEffect;
import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds the strings that a statement may run as SQL, such as a DO block or an argument of EXECUTE or dblink. */
public final class EmbeddedSql {
    private static final int MAX_DEPTH = 6;

    private EmbeddedSql() {}

    /** Returns {@code statement}, followed by its embedded statements up to {@link #MAX_DEPTH} levels deep. */
    public static List<TokenizedStatement> expandStatements(
            TokenizedStatement statement, List<? extends @Nullable Object> params) {
        var statements = new ArrayList<TokenizedStatement>();
        collectStatements(statement, params, 0, statements);
        return statements;
    }

    /** Whether {@code statement} runs dynamic SQL, which may come from its caller. */
    public static boolean runsDynamicSql(TokenizedStatement statement) {
        for (int i = 0; i < statement.size(); i++) {
            Token token = statement.get(i);
            SideEffect sideEffect = token.isName() && statement.get(i + 1).isSymbol("(")
                    ? DangerousFunctions.findSideEffect(token.value()).orElse(null)
                    : null;
            boolean isExecute = token.isWord("execute") && !statement.get(i + 1).isWord("on");
            if (isExecute || sideEffect == SideEffect.RUNS_SQL || sideEffect == SideEffect.CONNECTS) {
                return true;
            }
        }
        return false;
    }

    /** The string constants of the statement, and the values of its parameters. */
    public static List<String> listStrings(TokenizedStatement statement, List<? extends @Nullable Object> params) {
        var strings = new ArrayList<String>();
        for (Token token : statement.getTokens()) {
            if (token.isString()) {
                strings.add(token.value());
            }
        }
        for (Object param : params) {
            if (param instanceof String text) {
                strings.add(text);
            }
        }
        return strings;
    }

    private static void collectStatements(
            TokenizedStatement statement,
            List<? extends @Nullable Object> params,
            int depth,
            List<TokenizedStatement> statements) {
        statements.add(statement);
        if (depth < MAX_DEPTH && (statement.getFirstToken().isWord("do") || runsDynamicSql(statement))) {
            for (String text : listStrings(statement, params)) {
                collectStatements(TokenizedStatement.tokenizeLeniently(text), List.of(), depth + 1, statements);
            }
        }
    }
}
