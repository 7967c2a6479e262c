/** Generates a policy file and its SQL. */
@NullMarked
package dev.postern.admin.setup;

import org.jspecify.annotations.NullMarked;
