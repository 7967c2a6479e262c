/** Cancellation, deadlines and the snapshot cache. */
@NullMarked
package dev.postern.util.concurrent;

import org.jspecify.annotations.NullMarked;
