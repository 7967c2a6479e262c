package dev.postern.db.connect;

import javax.net.ssl.HandshakeCompletedListener;
import javax.net.ssl.SSLSocket;

/** An {@code SSLSocket} whose handshake is complete. The methods that configure a handshake are unsupported. */
abstract class NegotiatedSslSocket extends SSLSocket {
    @Override
    public final String[] getSupportedCipherSuites() {
        throw new UnsupportedOperationException();
    }

    @Override
    public final String[] getEnabledCipherSuites() {
        throw new UnsupportedOperationException();
    }

    @Override
    public final void setEnabledCipherSuites(String[] suites) {
        throw new UnsupportedOperationException();
    }

    @Override
    public final String[] getSupportedProtocols() {
        throw new UnsupportedOperationException();
    }

    @Override
    public final String[] getEnabledProtocols() {
        throw new UnsupportedOperationException();
    }

    @Override
    public final void setEnabledProtocols(String[] protocols) {
        throw new UnsupportedOperationException();
    }

    @Override
    public final void addHandshakeCompletedListener(HandshakeCompletedListener listener) {
        throw new UnsupportedOperationException();
    }

    @Override
    public final void removeHandshakeCompletedListener(HandshakeCompletedListener listener) {
        throw new UnsupportedOperationException();
    }

    @Override
    public final void startHandshake() {
        throw new UnsupportedOperationException();
    }

    @Override
    public final void setUseClientMode(boolean client) {
        throw new UnsupportedOperationException();
    }

    @Override
    public final boolean getUseClientMode() {
        throw new UnsupportedOperationException();
    }

    @Override
    public final void setNeedClientAuth(boolean need) {
        throw new UnsupportedOperationException();
    }

    @Override
    public final boolean getNeedClientAuth() {
        throw new UnsupportedOperationException();
    }

    @Override
    public final void setWantClientAuth(boolean want) {
        throw new UnsupportedOperationException();
    }

    @Override
    public final boolean getWantClientAuth() {
        throw new UnsupportedOperationException();
    }

    @Override
    public final void setEnableSessionCreation(boolean enable) {
        throw new UnsupportedOperationException();
    }

    @Override
    public final boolean getEnableSessionCreation() {
        throw new UnsupportedOperationException();
    }
}
