/** Runs SQL in transactions on pooled connections, and owns the state of their sessions. */
@NullMarked
package dev.postern.db;

import org.jspecify.annotations.NullMarked;
