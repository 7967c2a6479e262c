/** The lexer, syntax tree, parser and printer. No I/O. */
@NullMarked
package dev.postern.sql;

import org.jspecify.annotations.NullMarked;
