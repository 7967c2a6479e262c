package dev.postern.sql;

import dev.postern.problem.ProblemException;
import dev.postern.sql.Token.Kind;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.IntPredicate;
import org.jspecify.annotations.Nullable;

/**
 * SQL text and its tokens, for checks that must work without a parser. The last token is END, which is also returned
 * for an index that is out of range.
 */
public final class TokenizedStatement {
    private final String sql;
    private final List<Token> tokens;
    private final boolean hasLexicalError;
    private int @Nullable [] closingIndexes;

    private TokenizedStatement(String sql, List<Token> tokens, boolean hasLexicalError) {
        this.sql = sql;
        this.tokens = tokens;
        this.hasLexicalError = hasLexicalError;
    }

    /** @throws ProblemException a lexical error, with its position */
    public static TokenizedStatement tokenize(String sql) {
        return new TokenizedStatement(sql, Lexer.tokenize(sql), false);
    }

    /** The {@link #getFirstToken} of {@code sql}, without tokenizing the remainder. */
    public static Token readFirstToken(String sql) {
        return new TokenizedStatement(sql, Lexer.tokenizeStart(sql), false).getFirstToken();
    }

    /** Accepts any text: from the first lexical error on, the remainder is one unterminated string. */
    public static TokenizedStatement tokenizeLeniently(String sql) {
        int end = sql.length();
        while (true) {
            try {
                var tokens = new ArrayList<>(Lexer.tokenize(sql.substring(0, end)));
                if (end < sql.length()) {
                    tokens.set(tokens.size() - 1, new Token(Kind.STRING, sql.substring(end + 1), end, sql.length()));
                    tokens.add(new Token(Kind.END, "", sql.length(), sql.length()));
                }
                return new TokenizedStatement(sql, tokens, end < sql.length());
            } catch (ProblemException e) {
                Integer position = e.getProblem().position();
                end = position == null ? 0 : Math.min(sql.offsetByCodePoints(0, position - 1), end - 1);
            }
        }
    }

    /** Whether {@link #tokenizeLeniently} found a lexical error. */
    public boolean hasLexicalError() {
        return hasLexicalError;
    }

    public String getSql() {
        return sql;
    }

    public List<Token> getTokens() {
        return tokens;
    }

    public int size() {
        return tokens.size();
    }

    public Token get(int index) {
        return index < 0 || index >= tokens.size() ? tokens.getLast() : tokens.get(index);
    }

    /** The first token that is not a semicolon. It is END if the text contains no statement. */
    public Token getFirstToken() {
        return get(findFirstIndex());
    }

    /** The index of {@link #getFirstToken}. */
    public int findFirstIndex() {
        return skipSymbols(";", 0);
    }

    /** The last token that is neither a semicolon nor END. It is END if the text contains no statement. */
    public Token getLastToken() {
        int index = tokens.size() - 2;
        while (get(index).isSymbol(";")) {
            index--;
        }
        return get(index);
    }

    /** Whether the text contains only comments and semicolons. */
    public boolean isEmpty() {
        return getFirstToken().kind() == Kind.END;
    }

    /** The first token of a second statement, if the text contains one. */
    public Optional<Token> findSecondStatement() {
        for (int index = findFirstIndex(); index < tokens.size(); index++) {
            if (tokens.get(index).isSymbol(";")) {
                Token next = get(skipSymbols(";", index));
                return next.kind() == Kind.END ? Optional.empty() : Optional.of(next);
            }
        }
        return Optional.empty();
    }

    /** The index of the first token from {@code startIndex} on that is not {@code symbol}. */
    public int skipSymbols(String symbol, int startIndex) {
        int index = startIndex;
        while (get(index).isSymbol(symbol)) {
            index++;
        }
        return index;
    }

    /** Whether the token is the first of the text or follows a semicolon. */
    boolean isStatementStart(int index) {
        return index == 0 || get(index - 1).isSymbol(";");
    }

    /** Whether any token is one of the unquoted {@code words}. */
    public boolean containsAnyWord(Set<String> words) {
        for (Token token : tokens) {
            if (token.isAnyWord(words)) {
                return true;
            }
        }
        return false;
    }

    /** The indexes of the parameters ({@code $1}, {@code $2}, ...), in order of occurrence. */
    public List<Integer> findParameterIndexes() {
        var indexes = new ArrayList<Integer>();
        for (int index = 0; index < tokens.size(); index++) {
            if (tokens.get(index).kind() == Kind.PARAMETER) {
                indexes.add(index);
            }
        }
        return indexes;
    }

    /** The number of the parameter at {@code index}, or {@link Integer#MAX_VALUE} if it has more than nine digits. */
    public int getParameterNumber(int index) {
        String digits = get(index).value();
        return digits.length() > 9 ? Integer.MAX_VALUE : Integer.parseInt(digits);
    }

    public boolean startsWith(Set<String> words) {
        return getFirstToken().isAnyWord(words);
    }

    /** Whether the token is one of {@code words}, and not a field name after a dot. */
    public boolean isKeyword(int index, Set<String> words) {
        return get(index).isAnyWord(words) && !get(index - 1).isSymbol(".");
    }

    /** Whether the token can name a table, a column or an alias. */
    public boolean isIdentifier(int index) {
        Token token = get(index);
        return token.kind() == Kind.QUOTED_NAME
                || (token.kind() == Kind.WORD && KeywordCategories.canNameColumn(token.value()));
    }

    /** Whether the token ends a statement, or closes a parenthesis or bracket. */
    public boolean isTerminator(int index) {
        Token token = get(index);
        return token.kind() == Kind.END || token.isSymbol(";") || getDepthChange(index) < 0;
    }

    /** The name before the dot that precedes the token, if there is one. */
    public @Nullable String getQualifier(int index) {
        return get(index - 1).isSymbol(".") && get(index - 2).isName()
                ? get(index - 2).value()
                : null;
    }

    /** The index of the first part of {@code database.schema.name} or {@code $1.field}, given the index of the last. */
    public int findNameStart(int lastPartIndex) {
        int index = lastPartIndex;
        while (lastPartIndex - index < 4
                && get(index - 1).isSymbol(".")
                && (get(index - 2).isName() || get(index - 2).kind() == Kind.PARAMETER)) {
            index -= 2;
        }
        return index;
    }

    /** The index of the last part of a qualified name, given the index of the first. */
    public int findNameEnd(int firstPartIndex) {
        int index = firstPartIndex;
        while (get(index + 1).isSymbol(".") && get(index + 2).isName()) {
            index += 2;
        }
        return index;
    }

    /** The parts of the qualified name that starts at {@code firstPartIndex}. Empty if that token is not a name. */
    public List<String> readNameParts(int firstPartIndex) {
        var parts = new ArrayList<String>();
        if (get(firstPartIndex).isName()) {
            int lastPartIndex = findNameEnd(firstPartIndex);
            for (int index = firstPartIndex; index <= lastPartIndex; index += 2) {
                parts.add(get(index).value());
            }
        }
        return parts;
    }

    /**
     * Searches from {@code startIndex} up to, but excluding, {@code endIndex}; backwards if {@code endIndex} is less.
     * Skips the contents of parentheses and brackets, and stops at the one that encloses {@code startIndex}.
     *
     * @return the first index that {@code isMatch} accepts, or else {@code endIndex}
     */
    public int findAtSameDepth(int startIndex, int endIndex, IntPredicate isMatch) {
        int step = endIndex < startIndex ? -1 : 1;
        for (int index = startIndex, depth = 0; index != endIndex && depth >= 0; index += step) {
            depth += step * getDepthChange(index);
            if (depth == 0 && isMatch.test(index)) {
                return index;
            }
        }
        return endIndex;
    }

    /** 1 for an opening parenthesis or bracket, -1 for a closing one, and otherwise 0. */
    int getDepthChange(int index) {
        Token token = get(index);
        if (token.isSymbol("(") || token.isSymbol("[")) {
            return 1;
        }
        return token.isSymbol(")") || token.isSymbol("]") ? -1 : 0;
    }

    /** The index of the next token at the same nesting depth: an opening parenthesis is skipped with its contents. */
    public int findNextSibling(int index) {
        if (closingIndexes == null) {
            closingIndexes = matchParentheses();
        }
        return index >= tokens.size() - 1 ? tokens.size() - 1 : Math.min(closingIndexes[index] + 1, tokens.size() - 1);
    }

    private int[] matchParentheses() {
        var indexes = new int[tokens.size()];
        var openIndexes = new ArrayDeque<Integer>();
        for (int i = 0; i < indexes.length; i++) {
            int depthChange = getDepthChange(i);
            indexes[i] = i;
            if (depthChange > 0) {
                openIndexes.push(i);
            } else if (depthChange < 0 && !openIndexes.isEmpty()) {
                indexes[openIndexes.pop()] = i;
            }
        }
        return indexes;
    }
}
