package dev.postern.db.connect;

/** The connection cannot have the TLS properties that the settings require. */
final class TlsRejectedException extends ConnectRejectedException {
    TlsRejectedException(String reason, String hint) {
        super(reason, hint);
    }
}
