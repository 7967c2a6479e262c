package dev.postern.db.connect;

import dev.postern.db.conninfo.ConnectionParameter;
import dev.postern.db.conninfo.ConnectionParameters;
import dev.postern.db.conninfo.HostAddress;
import dev.postern.db.conninfo.SslMode;
import java.io.EOFException;
import java.io.IOException;
import java.net.Socket;
import java.security.GeneralSecurityException;
import java.util.List;
import javax.net.ssl.KeyManager;
import javax.net.ssl.SNIHostName;
import javax.net.ssl.SNIServerName;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLParameters;
import javax.net.ssl.SSLSocket;
import org.jspecify.annotations.Nullable;
import org.postgresql.ssl.PGjdbcHostnameVerifier;

/**
 * Negotiates TLS with libpq's semantics. pgjdbc's implementation ignores the CA with {@code require} and the system
 * roots with {@code verify-full}, and supports few key formats.
 *
 * @param publicAddressTrustProvider the CAs for a public address if no mode is set; null if the mode is explicit
 * @param channelBinding libpq's {@code channel_binding}
 * @param usesDirectNegotiation whether the handshake starts without an SSLRequest (PostgreSQL 17 and later)
 */
record TlsNegotiator(
        SslMode mode,
        TrustManagerProvider trustProvider,
        @Nullable TrustManagerProvider publicAddressTrustProvider,
        @Nullable ClientCertificate clientCertificate,
        String channelBinding,
        boolean usesDirectNegotiation,
        boolean sendsSni,
        List<String> protocols) {

    static TlsNegotiator of(ConnectionParameters parameters) {
        SslMode mode = SslMode.resolve(parameters);
        boolean usesDirectNegotiation = parameters
                .getChoice(ConnectionParameter.SSLNEGOTIATION, "postgres", "direct")
                .equals("direct");
        if (usesDirectNegotiation && !mode.requiresTls()) {
            throw parameters.createInvalidValueError(
                    ConnectionParameter.SSLNEGOTIATION, "postgres, unless sslmode is require or stricter");
        }
        return new TlsNegotiator(
                mode,
                TrustManagerProvider.of(parameters, mode),
                SslMode.findExplicitMode(parameters).isPresent()
                        ? null
                        : TrustManagerProvider.of(parameters, SslMode.VERIFY_FULL),
                mode == SslMode.DISABLE ? null : ClientCertificate.load(parameters),
                parameters.getChoice(ConnectionParameter.CHANNEL_BINDING, "prefer", "require", "disable"),
                usesDirectNegotiation,
                parameters.getChoice(ConnectionParameter.SSLSNI, "1", "0").equals("1"),
                parseProtocols(parameters));
    }

    private static List<String> parseProtocols(ConnectionParameters parameters) {
        String min = parameters.getChoice(
                ConnectionParameter.SSL_MIN_PROTOCOL_VERSION, "TLSv1.2", "TLSv1.3", "TLSv1.1", "TLSv1");
        String max = parameters.getChoice(ConnectionParameter.SSL_MAX_PROTOCOL_VERSION, "TLSv1.3", "TLSv1.2");
        if (min.equals("TLSv1.3") && max.equals("TLSv1.2")) {
            throw parameters.createInvalidValueError(
                    ConnectionParameter.SSL_MAX_PROTOCOL_VERSION, "at least ssl_min_protocol_version");
        }
        return min.equals("TLSv1.3") || max.equals("TLSv1.2") ? List.of(max) : List.of("TLSv1.3", "TLSv1.2");
    }

    /** The configuration for one connection: without an explicit mode, a public address gets verify-full. */
    TlsNegotiator applyDefaultMode(AddressScope scope) {
        return publicAddressTrustProvider == null || scope != AddressScope.PUBLIC
                ? this
                : new TlsNegotiator(
                        SslMode.VERIFY_FULL,
                        publicAddressTrustProvider,
                        publicAddressTrustProvider,
                        clientCertificate,
                        channelBinding,
                        usesDirectNegotiation,
                        sendsSni,
                        protocols);
    }

    boolean isModeExplicit() {
        return publicAddressTrustProvider == null;
    }

    /** Without an explicit mode, only loopback and a public address, which gets verify-full, are verified peers. */
    boolean allowsCleartextPassword(AddressScope scope) {
        return isModeExplicit() || mode == SslMode.VERIFY_FULL || scope == AddressScope.LOOPBACK;
    }

    TlsNegotiator withoutClientCertificate() {
        return new TlsNegotiator(
                mode,
                trustProvider,
                publicAddressTrustProvider,
                null,
                channelBinding,
                usesDirectNegotiation,
                sendsSni,
                protocols);
    }

    /** Sends an SSLRequest. Returns false if the server declines and {@code attemptedMode} allows plaintext. */
    boolean requestTls(Socket transportSocket, SslMode attemptedMode) throws IOException {
        if (usesDirectNegotiation) {
            return true;
        }
        transportSocket.getOutputStream().write(new byte[] {0, 0, 0, 8, 0x04, (byte) 0xD2, 0x16, 0x2F});
        // INVARIANT: read exactly one byte, so that data sent before the handshake is never treated as encrypted
        // (CVE-2021-23222).
        int responseByte = transportSocket.getInputStream().read();
        if (responseByte == 'N' && attemptedMode.requiresTls()) {
            throw new TlsRejectedException(
                    "the server does not offer TLS (SSL), which sslmode " + attemptedMode + " requires",
                    "Enable ssl on the server, or change PG_SSLMODE or sslmode in DATABASE_URL.");
        }
        return switch (responseByte) {
            case 'S' -> true;
            case 'N' -> false;
            case 'E' -> throw new IOException("the server reported an error before the login; its log has the cause");
            case -1 -> throw new EOFException();
            default -> throw new NotPostgresException();
        };
    }

    SSLSocket performHandshake(Socket transportSocket, HostAddress host) throws IOException {
        var socket = (SSLSocket)
                createSslContext().getSocketFactory().createSocket(transportSocket, null, host.port(), true);
        SSLParameters parameters = socket.getSSLParameters();
        parameters.setServerNames(createSniNames(host.name()));
        parameters.setApplicationProtocols(new String[] {"postgresql"});
        parameters.setProtocols(protocols.toArray(new String[0]));
        socket.setSSLParameters(parameters);
        socket.startHandshake();
        if (usesDirectNegotiation && !"postgresql".equals(socket.getApplicationProtocol())) {
            throw new NotPostgresException();
        }
        if (mode == SslMode.VERIFY_FULL && !PGjdbcHostnameVerifier.INSTANCE.verify(host.name(), socket.getSession())) {
            throw new TlsRejectedException(
                    "its TLS certificate is not for the host name " + host.name(),
                    "Use the certificate's name in PG_HOST or DATABASE_URL, or set PG_SSLMODE=verify-ca with PG_SSL_CA.");
        }
        return socket;
    }

    /** Describes the TLS version and the certificate verification of {@code socket}. */
    String describeEncryption(Socket socket) {
        if (!(socket instanceof SSLSocket tlsSocket)) {
            return "not encrypted (sslmode " + mode + ")";
        }
        String verification = mode == SslMode.VERIFY_FULL
                ? "certificate and host name verified"
                : trustProvider instanceof TrustManagerProvider.TrustAllManager
                        ? "certificate not verified"
                        : "certificate verified, host name not";
        return tlsSocket.getSession().getProtocol() + ", " + verification + " (sslmode " + mode + ")";
    }

    /** Returns the value of pgjdbc's {@code channelBinding} property for this connection. */
    String selectChannelBinding(boolean encrypted) throws TlsRejectedException {
        if (!encrypted && channelBinding.equals("require")) {
            throw new TlsRejectedException(
                    "channel binding is required, but the connection does not use TLS",
                    "Set PG_SSLMODE=require, or remove channel_binding from DATABASE_URL.");
        }
        return encrypted ? channelBinding : "disable";
    }

    private SSLContext createSslContext() throws IOException {
        try {
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(
                    clientCertificate == null ? new KeyManager[0] : clientCertificate.loadKeyManagers(),
                    trustProvider.getTrustManagers(),
                    null);
            return context;
        } catch (GeneralSecurityException e) {
            throw new SSLException(e);
        }
    }

    /** Neon and other proxies route by SNI. An IP address or an invalid DNS name is not sent. */
    private List<SNIServerName> createSniNames(String name) {
        try {
            return sendsSni && !name.matches("[\\d.]+") ? List.of(new SNIHostName(name)) : List.of();
        } catch (IllegalArgumentException _) {
            return List.of();
        }
    }
}
