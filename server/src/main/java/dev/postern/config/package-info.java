/** Declares, reads and validates settings. */
@NullMarked
package dev.postern.config;

import org.jspecify.annotations.NullMarked;
