/** Searches, verifies, compacts and reports on a stored audit log. */
@NullMarked
package dev.postern.audit.reader;

import org.jspecify.annotations.NullMarked;
