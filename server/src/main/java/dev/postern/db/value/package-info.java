/** Statements, rows and types, and their text and JSON encodings. No I/O. */
@NullMarked
package dev.postern.db.value;

import org.jspecify.annotations.NullMarked;
