/** The tools {@code explain}, {@code advise_indexes} and {@code health}. */
@NullMarked
package dev.postern.tool.tuning;

import org.jspecify.annotations.NullMarked;
