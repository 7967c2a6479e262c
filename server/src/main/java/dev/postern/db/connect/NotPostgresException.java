package dev.postern.db.connect;

import java.net.ProtocolException;

/** The peer sent a response that PostgreSQL's protocol does not allow. */
final class NotPostgresException extends ProtocolException {
    NotPostgresException() {
        super("the server at this address is not PostgreSQL");
    }
}
