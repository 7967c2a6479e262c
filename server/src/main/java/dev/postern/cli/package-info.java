/** Parses arguments and prints results. */
@NullMarked
package dev.postern.cli;

import org.jspecify.annotations.NullMarked;
