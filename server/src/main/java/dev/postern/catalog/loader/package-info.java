/** Reads and caches the schema model. */
@NullMarked
package dev.postern.catalog.loader;

import org.jspecify.annotations.NullMarked;
