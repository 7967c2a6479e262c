package dev.postern.sql;

import dev.postern.sql.Token.Kind;
import java.util.BitSet;
import java.util.Set;
import java.util.function.Predicate;
import java.util.regex.Pattern;

/** Finds the constants and parameters that contain a password, with one pass per syntactic form. */
final class PasswordTokenFinder {
    static final String SECRET_NAME_REGEX =
            "(?:pass(?:word|wd|phrase)|pwd|secret|token|(?:api|secret|secret_?access)_?key)";
    private static final Pattern SECRET_NAME = Pattern.compile("(?i)" + SECRET_NAME_REGEX + "(?:_?(?:hash|digest))?$");

    private static final Set<String> ASSIGNMENTS = Set.of("=", "<>", ":=", "=>", "to", "like", "ilike", "in");
    private static final Set<String> KEYWORDS_BEFORE_STATEMENT = Set.of("begin", "then", "else", "loop");
    private static final Set<String> ROLE_KEYWORDS = Set.of("role", "user", "group");

    /** In a role statement, the word after one of these may be a name, even if it is "password". */
    private static final Set<String> KEYWORDS_BEFORE_NAME =
            Set.of("role", "user", "group", "admin", "database", "set", "for", "server");

    /** That word is a name only if one of these follows it. PostgreSQL also accepts quoted role options. */
    private static final Pattern KEYWORDS_AFTER_NAME = Pattern.compile(
            "(?:no)?(?:superuser|createdb|createrole|inherit|login|replication|bypassrls)|(?:un)?encrypted|password"
                    + "|identified|with|connection|valid|sysid|in|role|admin|user|rename|set|reset|from|add|drop|server|options");

    /** Dynamic SQL: {@code 'PASSWORD ' || quote_literal('x')}, {@code format('PASSWORD %L', 'x')}. */
    private static final Pattern PASSWORD_PLACEHOLDER = Pattern.compile("(?i)password[ =]++'?(?:%(?:\\d\\$)?[ls]|$)");

    private final TokenizedStatement tokens;
    private final BitSet secretIndexes = new BitSet();

    private PasswordTokenFinder(TokenizedStatement tokens) {
        this.tokens = tokens;
    }

    static BitSet findPasswordTokens(TokenizedStatement tokens) {
        var finder = new PasswordTokenFinder(tokens);
        finder.markValuesAfterSecretNames();
        finder.markRoleStatementPasswords();
        finder.markInsertedPasswords();
        return finder.secretIndexes;
    }

    /** {@code PASSWORD 'x'}, {@code api_key = $1}, {@code pwd text := md5('x')}, {@code crypt('x', ...)}. */
    private void markValuesAfterSecretNames() {
        for (int i = 0; i < tokens.size(); i++) {
            Token token = tokens.get(i);
            if (isSecretName(token)) {
                markLeftOperand(i);
                int valueIndex = findValueStart(i);
                i = valueIndex < 0 ? i : markJoinedOperands(valueIndex) - 1;
            } else if (token.isName()
                    && token.value().endsWith("crypt")
                    && tokens.get(i + 1).isSymbol("(")) {
                i = markOperand(i) - 1;
            } else if (token.isString()
                    && PASSWORD_PLACEHOLDER.matcher(token.value()).find()) {
                boolean continues =
                        tokens.get(i + 1).isSymbol("||") || tokens.get(i + 1).isSymbol(",");
                i = continues ? markToEndOfList(i + 1) - 1 : i;
            }
        }
    }

    /** The index of the value that is assigned to or compared with the name at {@code nameIndex}, or -1. */
    private int findValueStart(int nameIndex) {
        if (isValue(tokens.get(nameIndex + 1))) {
            return nameIndex + 1;
        }
        if (tokens.get(nameIndex + 1).isName() && tokens.get(nameIndex + 2).isSymbol(":=")) {
            return nameIndex + 3;
        }
        boolean isWrapped = tokens.get(tokens.findNameStart(nameIndex) - 1).isSymbol("(")
                && tokens.get(nameIndex + 1).isSymbol(")");
        int i = isWrapped ? nameIndex + 2 : nameIndex + 1;
        i += tokens.get(i).isSymbol("::") ? 2 : 0;
        i += tokens.get(i).isWord("is") ? 1 : 0;
        i += tokens.get(i).isWord("not") ? 1 : 0;
        if (tokens.get(i).isWord("distinct") && tokens.get(i + 1).isWord("from")) {
            return i + 2;
        }
        return !tokens.get(i).isString() && ASSIGNMENTS.contains(tokens.get(i).value()) ? i + 1 : -1;
    }

    /** {@code 'x' = u.password}. */
    private void markLeftOperand(int nameIndex) {
        int operatorIndex = tokens.findNameStart(nameIndex) - 1;
        if ((tokens.get(operatorIndex).isSymbol("=")
                        || tokens.get(operatorIndex).isSymbol("<>"))
                && isValue(tokens.get(operatorIndex - 1))) {
            secretIndexes.set(operatorIndex - 1);
        }
    }

    /** Also marks an unquoted or wrongly quoted password: it is a syntax error, but still a secret. */
    private void markRoleStatementPasswords() {
        int roleNameIndex = -1;
        for (int i = 0; i < tokens.size(); i++) {
            roleNameIndex = isRoleStatementStart(i) ? i + 2 : tokens.get(i).isSymbol(";") ? -1 : roleNameIndex;
            boolean isPasswordKeyword =
                    tokens.get(i).isWord("password") || tokens.get(i).isWord("identified");
            // %L is only a placeholder of format().
            boolean hasValue =
                    !tokens.get(i + 1).isWord("null") && !tokens.get(i + 1).isSymbol("%");
            if (roleNameIndex >= 0 && isPasswordKeyword && hasValue && !isUsedAsName(i, roleNameIndex)) {
                i += tokens.get(i + 1).isSymbol("=")
                                || tokens.get(i + 1).isWord("by")
                                || tokens.get(i + 1).isWord("to")
                        ? 1
                        : 0;
                i = markAdjacentTokens(i + 1, token -> !isItemEnd(token)) - 1;
            }
        }
    }

    private boolean isUsedAsName(int i, int roleNameIndex) {
        boolean inListOfNames =
                tokens.get(i - 1).isSymbol(",") && tokens.get(i - 2).isName();
        boolean continues = tokens.get(i + 1).isSymbol(".")
                || (tokens.get(i + 1).isName()
                        && KEYWORDS_AFTER_NAME
                                .matcher(tokens.get(i + 1).value())
                                .matches());
        return continues
                && i - 1 != roleNameIndex
                && (tokens.get(i - 1).isAnyWord(KEYWORDS_BEFORE_NAME)
                        || tokens.get(i - 1).isSymbol(".")
                        || inListOfNames);
    }

    /** In a query these words can be names, as in {@code AS create GROUP BY}, and must not cause redaction. */
    private boolean isRoleStatementStart(int i) {
        boolean isFirst = tokens.isStatementStart(i) || tokens.get(i - 1).isAnyWord(KEYWORDS_BEFORE_STATEMENT);
        return isFirst
                && (tokens.get(i).isWord("create") || tokens.get(i).isWord("alter"))
                && tokens.get(i + 1).isAnyWord(ROLE_KEYWORDS)
                && !tokens.get(i + 2).isWord("by");
    }

    /** {@code (name, password) VALUES ('ann', 'x'), ...} and {@code SET (name, password) = ('ann', 'x')}. */
    private void markInsertedPasswords() {
        var secretColumns = new BitSet();
        int columnIndex = 0;
        for (int i = 0; i < tokens.size(); i++) {
            if (tokens.get(i).isSymbol("(")) {
                secretColumns.clear();
                columnIndex = 0;
            } else if (tokens.get(i).isSymbol(",")) {
                columnIndex++;
            } else if (isSecretName(tokens.get(i))) {
                secretColumns.set(columnIndex);
            } else if (tokens.get(i).isSymbol(")") && !secretColumns.isEmpty()) {
                i += tokens.get(i + 1).isWord("overriding") ? 3 : 0;
                if (tokens.get(i + 1).isWord("values") || tokens.get(i + 1).isSymbol("=")) {
                    i += tokens.get(i + 2).isWord("row") ? 1 : 0;
                    do {
                        i = markRow(i + 2, secretColumns);
                    } while (tokens.get(i + 1).isSymbol(",")
                            && tokens.get(i + 2).isSymbol("("));
                } else if (tokens.get(i + 1).isWord("select")) {
                    i = markRow(i + 1, secretColumns);
                }
                secretColumns.clear();
            }
        }
    }

    /** Returns the index of the token that ends the row. */
    private int markRow(int openIndex, BitSet columns) {
        int i = openIndex;
        int columnIndex = 0;
        do {
            i = scanListItem(i + 1, columns.get(columnIndex++));
        } while (tokens.get(i).isSymbol(","));
        return i;
    }

    private int markToEndOfList(int from) {
        int i = scanListItem(from, true);
        while (tokens.get(i).isSymbol(",")) {
            i = scanListItem(i + 1, true);
        }
        return i;
    }

    private int markJoinedOperands(int from) {
        int i = markOperand(from);
        while (tokens.get(i).isSymbol("||") || tokens.get(i).isSymbol("::")) {
            i = tokens.get(i).isSymbol("::") ? i + 2 : markOperand(i + 1);
        }
        return i;
    }

    /** Marks one value, or one call with all its arguments. Returns the next index. */
    private int markOperand(int from) {
        int i = from;
        while (tokens.get(i).isName() && tokens.get(i + 1).isSymbol(".")) {
            i += 2;
        }
        int openIndex = tokens.get(i).isName() ? i + 1 : i;
        if (tokens.get(openIndex).isSymbol("(")) {
            return tokens.get(openIndex + 1).isWord("select") ? openIndex : markToEndOfList(openIndex + 1);
        }
        // A string may follow its type, as in text 'x' and N'x'.
        i = tokens.get(openIndex).isString() ? openIndex : i;
        return isValue(tokens.get(i))
                ? markAdjacentTokens(i, token -> isValue(token) || (token.kind() == Kind.WORD && !isKeyword(token)))
                : i;
    }

    /**
     * Marks a token and the adjacent ones, which result from an unescaped quote inside a password. Such a password ends
     * with a string: in {@code PASSWORD'x'SUPERUSER} the remainder is valid SQL and is not marked. Returns the next
     * index.
     */
    private int markAdjacentTokens(int from, Predicate<Token> isIncluded) {
        int end = from;
        for (int i = from;
                isIncluded.test(tokens.get(i))
                        && (i == from
                                || tokens.get(i - 1).end() == tokens.get(i).start());
                i++) {
            end = i == from || tokens.get(i).isString() || !tokens.get(from).isString() ? i + 1 : end;
        }
        secretIndexes.set(from, end);
        return end;
    }

    /** Returns the index of the comma or parenthesis that ends the list item at {@code from}. */
    private int scanListItem(int from, boolean markValues) {
        int depth = 0;
        int i = from;
        for (; tokens.get(i).kind() != Kind.END && (depth > 0 || !isItemEnd(tokens.get(i))); i++) {
            depth += tokens.getDepthChange(i);
            if (markValues && isValue(tokens.get(i))) {
                secretIndexes.set(i);
            }
        }
        return i;
    }

    private static boolean isItemEnd(Token token) {
        return token.kind() == Kind.END || token.isSymbol(",") || token.isSymbol(")") || token.isSymbol(";");
    }

    private static boolean isValue(Token token) {
        return token.isString() || token.kind() == Kind.PARAMETER || token.kind() == Kind.NUMBER;
    }

    /** A lower-case word needs quoting only if it is a keyword. */
    private static boolean isKeyword(Token word) {
        return word.value().matches("[a-z]+")
                && !SqlQuoting.quoteIdentifier(word.value()).equals(word.value());
    }

    static boolean isSecretName(String name) {
        return SECRET_NAME.matcher(name).find();
    }

    private static boolean isSecretName(Token token) {
        return token.isName() && isSecretName(token.value());
    }
}
