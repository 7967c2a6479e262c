/** Generates and runs probes against a policy. */
@NullMarked
package dev.postern.admin.redteam;

import org.jspecify.annotations.NullMarked;
