package dev.postern.cli;

/** The exit codes of every command. */
final class ExitCodes {
    static final int SUCCESS = 0;
    /** A call or a check failed. */
    static final int FAILURE = 1;
    /** The arguments or the settings are invalid. */
    static final int USAGE_ERROR = 2;

    private ExitCodes() {}
}
