/** Escaping, truncation and name suggestions. */
@NullMarked
package dev.postern.util.text;

import org.jspecify.annotations.NullMarked;
