package dev.postern.db.value;

import dev.postern.sql.TokenizedStatement;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One SQL statement, sent unmodified, and the values of $1, $2, ... as untyped text.
 *
 * @param tokens the tokens of {@code sql} if a check has produced them, so that a write need not tokenize it again
 */
public record SqlStatement(
        String sql, List<@Nullable String> params, @Nullable TokenizedStatement tokens) {
    public static final SqlStatement COMMIT = of("COMMIT");
    public static final SqlStatement ROLLBACK = of("ROLLBACK");

    public SqlStatement(TokenizedStatement tokens, List<@Nullable String> params) {
        this(tokens.getSql(), params, tokens);
    }

    public SqlStatement(String sql, List<@Nullable String> params) {
        this(sql, params, null);
    }

    public static SqlStatement of(String sql, @Nullable String... params) {
        return new SqlStatement(sql, Arrays.<@Nullable String>asList(params));
    }

    /** {@link #tokens}, or else the result of tokenizing {@code sql} now. */
    public TokenizedStatement getOrCreateTokens() {
        return tokens != null ? tokens : TokenizedStatement.tokenizeLeniently(sql);
    }
}
