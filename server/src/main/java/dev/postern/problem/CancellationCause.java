package dev.postern.problem;

/** Why a statement ended with 57014. Each cause has a hint that contains no text from the database. */
public enum CancellationCause {
    CLIENT_CANCELLED("The client cancelled the call, or Postern is shutting down. No timeout was reached."),
    SERVER_CANCELLED("The statement was cancelled on the server, for example with pg_cancel_backend."
            + " No timeout was reached."),
    LOCK_WAIT_TIMEOUT("The statement timed out while it waited for a lock that another transaction holds."
            + " Try again when that transaction has ended."),
    EXECUTION_TIMEOUT("Narrow the query with WHERE or LIMIT, or aggregate less data."),
    UNCLASSIFIED_TIMEOUT("The statement was slow, or it waited for a lock that another transaction holds."),
    RESPONSE_TIMEOUT("The server or the network did not respond, or the statement exceeded its timeout."),
    UNKNOWN("The statement reached a statement_timeout, or it was cancelled on the server.");

    private final String hint;

    CancellationCause(String hint) {
        this.hint = hint;
    }

    public String getHint() {
        return hint;
    }
}
