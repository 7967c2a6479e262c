package dev.postern.auth;

/** How callers connect, which determines whether calls share a session and where the tenant comes from. */
public enum TransportKind {
    STDIO,
    HTTP_TOKEN,
    HTTP_OAUTH
}
