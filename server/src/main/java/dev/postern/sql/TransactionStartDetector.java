package dev.postern.sql;

import java.util.Set;

/** Detects a statement that starts a transaction or a subtransaction, in text that need not be valid SQL. */
public final class TransactionStartDetector {
    /** The text may have been rejected for its length, so only a prefix is tokenized. */
    private static final int MAX_SCANNED_CHARS = 1 << 16;

    private static final Set<String> COMMANDS = Set.of("begin", "start", "savepoint");

    private TransactionStartDetector() {}

    /** Whether any statement in {@code sql} is BEGIN, START TRANSACTION or SAVEPOINT. */
    public static boolean occursIn(String sql) {
        var tokens = TokenizedStatement.tokenizeLeniently(normalizeText(sql));
        for (int index = 0; index < tokens.size(); index++) {
            if (tokens.isStatementStart(index) && tokens.get(index).isAnyWord(COMMANDS)) {
                return true;
            }
        }
        return false;
    }

    static String normalizeText(String sql) {
        return sql.substring(0, Math.min(sql.length(), MAX_SCANNED_CHARS))
                // Markdown, no-break spaces and zero-width characters make a statement fail, so they must not hide it.
                .replaceAll("[\\p{Z}\\p{Cf}]", " ")
                .replaceAll("(?:```|^\\s*+`++)(\\w*)", ";$1;");
    }
}
