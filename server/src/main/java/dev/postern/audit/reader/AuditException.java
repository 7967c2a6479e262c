package dev.postern.audit.reader;

/** The failure of an audit command. The message is shown to the operator. */
public final class AuditException extends RuntimeException {
    AuditException(String message) {
        super(message, null, false, false);
    }
}
