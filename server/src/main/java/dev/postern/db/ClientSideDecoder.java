package dev.postern.db;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.SqlStatement;
import dev.postern.util.concurrent.CancellationToken;
import java.nio.charset.Charset;
import java.util.ArrayList;
import java.util.List;

/**
 * Reads rows in the server's encoding and decodes them on the client. An invalid byte becomes U+FFFD, whereas
 * server-side conversion would fail the whole statement.
 */
final class ClientSideDecoder {
    private static final SqlStatement SHOW_SERVER_ENCODING = SqlStatement.of("SHOW server_encoding");

    /** The parameters are bound to a cursor first, because they still need conversion from UTF-8. */
    private static final String DECLARE_CURSOR_PREFIX = "DECLARE postern_own NO SCROLL CURSOR FOR ";

    private static final List<SqlStatement> FETCH_UNCONVERTED = List.of(
            SqlStatement.of("SET LOCAL client_encoding = SQL_ASCII"),
            SqlStatement.of("FETCH ALL FROM postern_own"),
            SqlStatement.of("SET LOCAL client_encoding = UTF8"),
            SqlStatement.of("CLOSE postern_own"));

    private ClientSideDecoder() {}

    /** @param statements queries, and SET commands */
    static List<QueryResult> readResults(
            Database database,
            TransactionContext context,
            List<SqlStatement> statements,
            CancellationToken cancellation) {
        var batch = new ArrayList<>(List.of(SHOW_SERVER_ENCODING));
        var resultIndexes = new ArrayList<Integer>();
        for (SqlStatement statement : statements) {
            if (statement.sql().startsWith("SET ")) {
                resultIndexes.add(batch.size());
                batch.add(statement);
            } else {
                batch.add(new SqlStatement(DECLARE_CURSOR_PREFIX + statement.sql(), statement.params()));
                resultIndexes.add(batch.size() + 1);
                batch.addAll(FETCH_UNCONVERTED);
            }
        }
        List<QueryResult> results = database.executeRead(context, batch, ResultLimit.NONE, cancellation);
        Charset charset = findCharset(results.getFirst().rows().getFirst().getString("server_encoding"));
        return resultIndexes.stream()
                .map(results::get)
                .map(result -> new QueryResult(
                        result.columns(),
                        result.rows().stream()
                                .map(row -> row.convertToUtf8(charset))
                                .toList(),
                        result.receivedRowCount(),
                        result.commandTag(),
                        result.notices()))
                .toList();
    }

    /** Every server encoding is a superset of ASCII, which is the default for the few that Java lacks. */
    private static Charset findCharset(String serverEncoding) {
        String name = switch (serverEncoding) {
            case "SQL_ASCII" -> UTF_8.name();
            case "EUC_JIS_2004" -> "EUC-JP";
            case "WIN866" -> "IBM866";
            default -> serverEncoding.replace("WIN", "windows-").replace('_', '-');
        };
        return Charset.forName(name, US_ASCII);
    }
}
