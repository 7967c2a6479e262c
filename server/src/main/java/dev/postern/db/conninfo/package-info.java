/** libpq connection parameters and passwords. */
@NullMarked
package dev.postern.db.conninfo;

import org.jspecify.annotations.NullMarked;
