/** The immutable schema model. No I/O. */
@NullMarked
package dev.postern.catalog;

import org.jspecify.annotations.NullMarked;
