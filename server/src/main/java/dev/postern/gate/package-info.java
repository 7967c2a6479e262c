/** Authorizes and rewrites one query in policy mode. No I/O. */
@NullMarked
package dev.postern.gate;

import org.jspecify.annotations.NullMarked;
