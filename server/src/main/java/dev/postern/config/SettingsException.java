package dev.postern.config;

/** A configuration error that prevents startup. The message names the setting, and never contains a secret. */
public final class SettingsException extends RuntimeException {
    public SettingsException(String message) {
        super(message, null, false, false);
    }
}
