/** The token checks of direct mode. No I/O. */
@NullMarked
package dev.postern.guard;

import org.jspecify.annotations.NullMarked;
