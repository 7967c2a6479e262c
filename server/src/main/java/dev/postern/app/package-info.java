/** Assembles tools, resources and prompts from the settings. */
@NullMarked
package dev.postern.app;

import org.jspecify.annotations.NullMarked;
