/** Opens one authenticated connection. */
@NullMarked
package dev.postern.db.connect;

import org.jspecify.annotations.NullMarked;
