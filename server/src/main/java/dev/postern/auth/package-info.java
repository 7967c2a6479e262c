/** The identity of a caller. */
@NullMarked
package dev.postern.auth;

import org.jspecify.annotations.NullMarked;
