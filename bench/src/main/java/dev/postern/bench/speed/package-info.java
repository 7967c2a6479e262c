/** Performance suites. */
@NullMarked
package dev.postern.bench.speed;

import org.jspecify.annotations.NullMarked;
