package dev.postern.db.connect;

import java.io.IOException;

/** Postern ended a connection attempt, because the server does not meet the connection's security settings. */
class ConnectRejectedException extends IOException {
    private final String hint;

    ConnectRejectedException(String reason, String hint) {
        super(reason);
        this.hint = hint;
    }

    String getHint() {
        return hint;
    }
}
