/** Applies the policy settings to a catalog. No I/O. */
@NullMarked
package dev.postern.policy;

import org.jspecify.annotations.NullMarked;
