package dev.postern.http;

/**
 * The command-line options of {@code postern serve}.
 *
 * @param port 0 selects a free port
 * @param noAuth true to accept requests without authentication
 */
public record ListenOptions(String host, int port, boolean noAuth) {}
