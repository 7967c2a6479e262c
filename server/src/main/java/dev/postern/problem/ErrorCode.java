package dev.postern.problem;

import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The error codes that Postern reports, and the SQLSTATEs for which it has a hint. Clients match on these codes, so
 * they must never be renamed.
 */
public enum ErrorCode {
    // Calls
    INVALID_ARGUMENTS(Problem.Origin.REJECTED, null, null),
    INTERNAL_ERROR(
            Problem.Origin.INTERNAL, null, "This is an internal error in Postern. The cause is logged on stderr."),
    AUDIT_UNAVAILABLE(
            Problem.Origin.INTERNAL,
            null,
            "The call could not be recorded, so it has no result. Tell the server's operator."),

    // Connections
    NOT_CONFIGURED(null, "Set DATABASE_URL, or PG_HOST, PG_USER, PG_PASSWORD and PG_DATABASE."),
    ECONNREFUSED(null, "Check that PostgreSQL is running, and check PG_HOST and PG_PORT or DATABASE_URL."),
    ENOTFOUND(null, "Check the host name in PG_HOST and PG_PORT or DATABASE_URL."),
    ETIMEDOUT(null, "Check the network and PG_HOST and PG_PORT or DATABASE_URL, or raise PG_CONNECT_TIMEOUT."),
    POOL_EXHAUSTED(null, "Try again when other calls have finished, or raise PG_POOL_SIZE."),
    SESSION_LOST(null, "Repeat the statements that set up the session, then send this call again."),
    CANNOT_CONNECT("08001", "Check PG_HOST, PG_PORT and PG_SSLMODE, or DATABASE_URL."),
    CONNECTION_LOST("08006", "Nothing was changed. Try again."),
    OUTCOME_UNKNOWN("08007", "Check whether the statement took effect before you run it again."),
    INVALID_PASSWORD("28P01", "Check PG_USER and PG_PASSWORD, or DATABASE_URL."),
    UNKNOWN_DATABASE("3D000", "Check PG_DATABASE, or DATABASE_URL."),
    TOO_MANY_CONNECTIONS(
            "53300",
            "The connection limit of the role, the database, the server or its pooler is reached."
                    + " Try again when other clients have disconnected, or raise that limit."),

    // SSH tunnel
    SSH_CONFIG_INVALID(null, "Check the PG_SSH_* settings."),
    SSH_KEY_INVALID(null, "Check PG_SSH_PRIVATE_KEY and PG_SSH_PASSPHRASE."),
    SSH_CONNECT_FAILED(null, "Check that the bastion is up, and check PG_SSH_HOST and PG_SSH_PORT."),
    SSH_TIMEOUT(null, "Check the network, PG_SSH_HOST and PG_SSH_PORT, or raise PG_CONNECT_TIMEOUT."),
    SSH_AUTH_FAILED(null, "Check PG_SSH_USER, and PG_SSH_PRIVATE_KEY, PG_SSH_AGENT or PG_SSH_PASSWORD."),
    SSH_HOST_KEY_MISMATCH(null, "Ask the bastion's operator why its key differs before you change PG_SSH_FINGERPRINT."),
    SSH_FORWARD_FAILED(null, "PG_HOST and PG_PORT or DATABASE_URL must name the database as the bastion sees it."),
    SSH_CONNECTION_LOST(null, "Try again: the next call opens a new tunnel."),

    // Policy mode
    BLOCKED_SYNTAX(Problem.Origin.REJECTED, null, "Write one SELECT in PostgreSQL's syntax."),
    BLOCKED_STATEMENT(Problem.Origin.REJECTED, null, "Only SELECT is allowed, with or without WITH."),
    BLOCKED_MULTIPLE_STATEMENTS(Problem.Origin.REJECTED, null, "Send one SELECT in each call."),
    BLOCKED_SELECT_INTO(Problem.Origin.REJECTED, null, "Remove INTO: the rows are returned in the result."),
    BLOCKED_LOCKING(Problem.Origin.REJECTED, null, "Remove the FOR UPDATE or FOR SHARE clause."),
    BLOCKED_WRITE(Problem.Origin.REJECTED, null, "Each part of WITH must be a SELECT."),
    BLOCKED_TOO_LONG(Problem.Origin.REJECTED, null, "Shorten the query, or split it into several calls."),
    BLOCKED_TOO_COMPLEX(
            Problem.Origin.REJECTED, null, "Reduce the nesting depth, or split the query into several calls."),
    BLOCKED_TABLE(Problem.Origin.REJECTED, null, null),
    BLOCKED_COLUMN(Problem.Origin.REJECTED, null, null),
    BLOCKED_AMBIGUOUS_NAME(
            Problem.Origin.REJECTED, null, "Give each table a unique alias, and qualify the column name with it."),
    BLOCKED_STAR(Problem.Origin.REJECTED, null, null),
    BLOCKED_FUNCTION(
            Problem.Origin.REJECTED,
            null,
            "Use a standard function. The server's operator can allow more with ALLOWED_FUNCTIONS."),
    BLOCKED_OPERATOR(
            Problem.Origin.REJECTED,
            null,
            "Use a standard operator. The server's operator can allow another by adding its function to ALLOWED_FUNCTIONS."),
    BLOCKED_TYPE(
            Problem.Origin.REJECTED,
            null,
            "Cast to a standard type, such as text, numeric, date or jsonb, or to the type of an allowed column."),
    BLOCKED_COLLATION(Problem.Origin.REJECTED, null, "Use a built-in collation, such as \"C\", or remove COLLATE."),
    BLOCKED_MASKED_COLUMN(
            Problem.Origin.REJECTED,
            null,
            "A masked column can only be selected directly. Filter, join, sort and group by other columns."),
    BLOCKED_PARAMETER(Problem.Origin.REJECTED, null, "Pass one value in params for each of $1, $2, ... in the query."),
    BLOCKED_UNPROTECTED(
            Problem.Origin.REJECTED,
            null,
            "Row-level security would not protect this table. Tell the server's operator."),
    BLOCKED_POLICY(
            Problem.Origin.REJECTED, null, "The server's policy cannot be applied. The cause is in the server log."),

    // Statements
    TOO_MANY_ROWS(null, "Nothing was changed. Narrow the statement, or raise maxRows."),
    PARAMETER_MISMATCH("08P01", "Pass one value in params for each of $1, $2, ... in the statement."),
    NOT_SUPPORTED("0A000", null),
    INVALID_TEXT("22021", null),
    UNTRANSLATABLE_CHARACTER("22P05", null),
    TRANSACTION_LEFT_OPEN(
            "25001", "Each call runs in its own transaction. Group changes in one statement, such as WITH or DO."),
    /** The hint depends on the mode, the caller and the statement. */
    READ_ONLY("25006", null),
    NO_TRANSACTION(
            "25P01",
            "Each call runs in its own transaction, so earlier calls are already committed."
                    + " To try a statement and roll it back, use execute with dryRun."),
    INVALID_CURSOR("34000", "A cursor ends with the call that opened it. Run the cursor's query directly."),
    FUNCTION_REFUSED("42501", null),
    PASSWORD_ACCESS_REFUSED("42501", null),
    SYNTAX_ERROR("42601", null),
    UNDEFINED_COLUMN("42703", "Call describe_table to see the table's columns."),
    UNDEFINED_TABLE("42P01", "Call list_tables to see which tables exist."),
    STATEMENT_TOO_LONG("54000", "Shorten the statement, or raise SQL_MAX_LEN."),
    LOCK_NOT_AVAILABLE(
            "55P03",
            "Another transaction holds a conflicting lock. Try again when it has ended."
                    + " The health tool lists blocking sessions."),
    /** The hint depends on the {@link CancellationCause}. */
    CANCELLED("57014", null);

    private final Problem.Origin defaultOrigin;
    private final String code;
    private final @Nullable String hint;

    /** A code that PostgreSQL or the connection can cause. A check that reuses it calls {@link Problem#withOrigin}. */
    ErrorCode(@Nullable String sqlState, @Nullable String hint) {
        this(Problem.Origin.DATABASE, sqlState, hint);
    }

    /** @param sqlState null to use the name of the constant as the code */
    ErrorCode(Problem.Origin defaultOrigin, @Nullable String sqlState, @Nullable String hint) {
        this.defaultOrigin = defaultOrigin;
        this.code = sqlState == null ? name() : sqlState;
        this.hint = hint;
    }

    /** The code that is sent to clients. */
    public String getCode() {
        return code;
    }

    /** A problem with this code and its default origin and hint. */
    public Problem createProblem(String message) {
        return new Problem(defaultOrigin, message, code).withHint(hint);
    }

    public ProblemException createException(String message) {
        return createProblem(message).toException();
    }

    static Optional<String> findHint(String code) {
        for (ErrorCode errorCode : values()) {
            if (errorCode.code.equals(code)) {
                return Optional.ofNullable(errorCode.hint);
            }
        }
        return Optional.empty();
    }
}
