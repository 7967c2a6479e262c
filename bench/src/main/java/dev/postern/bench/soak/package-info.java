/** Pass/fail suites: fault injection under load, and the documented limits. */
@NullMarked
package dev.postern.bench.soak;

import org.jspecify.annotations.NullMarked;
