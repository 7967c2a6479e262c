/** PostgreSQL's extended query protocol on one open connection. */
@NullMarked
package dev.postern.db.protocol;

import org.jspecify.annotations.NullMarked;
