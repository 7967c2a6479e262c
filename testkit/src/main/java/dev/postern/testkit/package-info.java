/** Fixtures that the server's tests and the benchmarks share. They listen on loopback only. */
@NullMarked
package dev.postern.testkit;

import org.jspecify.annotations.NullMarked;
