/** Checks that PostgreSQL enforces a policy. */
@NullMarked
package dev.postern.admin.check;

import org.jspecify.annotations.NullMarked;
