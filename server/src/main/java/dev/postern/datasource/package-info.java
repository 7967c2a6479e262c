/** Runs SQL for an identity, in direct mode or policy mode. */
@NullMarked
package dev.postern.datasource;

import org.jspecify.annotations.NullMarked;
