/** Query plans, index advice and health checks. */
@NullMarked
package dev.postern.tuning;

import org.jspecify.annotations.NullMarked;
