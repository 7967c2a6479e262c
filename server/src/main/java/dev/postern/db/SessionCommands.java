package dev.postern.db;

import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.sql.SessionSetup;
import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import java.util.Locale;
import java.util.Set;

/** Classifies a statement by its effect on the transaction and the session. */
final class SessionCommands {
    private static final Set<String> RESET_COMMANDS = Set.of("reset", "discard", "do", "call");
    private static final Set<String> TRANSACTION_SCOPES = Set.of("local", "transaction", "constraints");
    private static final Set<String> RESET_VALUES =
            Set.of("default", "local", "none", "authorization", "session_authorization");

    private final SqlStatement statement;
    private final TokenizedStatement tokens;

    /** The index of the first token that is not a semicolon. */
    private final int startIndex;

    SessionCommands(SqlStatement statement) {
        this.statement = statement;
        this.tokens = statement.getOrCreateTokens();
        this.startIndex = tokens.findFirstIndex();
    }

    SqlStatement getStatement() {
        return statement;
    }

    boolean affectsOnlySession() {
        return SessionSetup.affectsOnlySession(tokens);
    }

    /** For a session that is reset after each call, where such a statement would succeed and then be discarded. */
    void rejectSessionOnly() {
        if (affectsOnlySession()) {
            throw createRejection(ErrorCode.NOT_SUPPORTED
                    .createProblem(
                            "A statement that affects only the session is not supported over HTTP, where a session"
                                    + " ends with its call.")
                    .withHint("Qualify names with their schema, put the setup and the statements that need it in one"
                            + " DO block, or put settings in the connection string's options."));
        }
    }

    /** The first keyword in lower case, or an empty string. */
    String getCommand() {
        return tokens.get(startIndex).kind() == Token.Kind.WORD
                ? tokens.get(startIndex).value()
                : "";
    }

    /** Rejects the statements that PostgreSQL would report as successful although they cannot work across calls. */
    void rejectUnsupported() {
        String command = getCommand();
        Token secondToken = tokens.get(startIndex + 1);
        Token thirdToken = tokens.get(startIndex + 2);
        switch (command) {
            case "begin", "start" ->
                throw createRejection(ErrorCode.TRANSACTION_LEFT_OPEN.createProblem(
                        "A transaction cannot span calls, so none was started."));
            case "commit", "end", "rollback", "abort", "savepoint", "release" -> {
                if (!secondToken.isWord("prepared") || !(command.equals("commit") || command.equals("rollback"))) {
                    throw createRejection(ErrorCode.NO_TRANSACTION.createProblem(
                            command.toUpperCase(Locale.ROOT) + " has no effect: no transaction is in progress."));
                }
            }
            case "prepare" -> {
                if (secondToken.isWord("transaction") && thirdToken.kind() == Token.Kind.STRING) {
                    throw createRejection(ErrorCode.NOT_SUPPORTED.createProblem(
                            "A transaction cannot span calls, so there is none to prepare."));
                }
            }
            case "set" -> {
                if (TRANSACTION_SCOPES.contains(secondToken.value())
                        && secondToken.kind() == Token.Kind.WORD
                        && thirdToken.isName()) {
                    throw createRejection(
                            ErrorCode.NO_TRANSACTION
                                    .createProblem("SET " + secondToken.value().toUpperCase(Locale.ROOT)
                                            + " has no effect on later calls: its transaction ends with this call.")
                                    .withHint(
                                            "Put SET LOCAL or SET CONSTRAINTS in one DO block with the statements that need it."
                                                    + " For a transaction mode, set a default such as default_transaction_isolation."));
                }
            }
            case "listen" ->
                throw createRejection(ErrorCode.NOT_SUPPORTED
                        .createProblem(
                                "LISTEN is not supported, because notifications cannot be delivered to the caller.")
                        .withHint("Query the table that changes instead."));
            default -> {}
        }
    }

    /** Whether the statement may return a setting to its value at login. */
    boolean mayResetSettings() {
        return getCommand().equals("set")
                ? tokens.getTokens().stream()
                        .anyMatch(token -> RESET_VALUES.contains(token.value().toLowerCase(Locale.ROOT)))
                : RESET_COMMANDS.contains(getCommand());
    }

    /** The SQLSTATEs are PostgreSQL's, but the statement does not reach it. */
    static ProblemException createRejection(Problem problem) {
        return problem.withOrigin(Problem.Origin.REJECTED).toException();
    }
}
