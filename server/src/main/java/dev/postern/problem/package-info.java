/** Error codes and error values. */
@NullMarked
package dev.postern.problem;

import org.jspecify.annotations.NullMarked;
