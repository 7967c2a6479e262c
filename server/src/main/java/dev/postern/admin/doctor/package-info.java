/** The set-up diagnostics of {@code postern doctor}. */
@NullMarked
package dev.postern.admin.doctor;

import org.jspecify.annotations.NullMarked;
