package dev.postern.db;

/** Whether session state persists between calls. */
public enum SessionMode {
    /** No state passes from one call to the next. */
    POOLED,
    /** Calls run serially on one session, so SET and temporary tables persist. */
    SHARED,
    /** One session that runs only Postern's own statements, which leave no session state. */
    INTERNAL
}
