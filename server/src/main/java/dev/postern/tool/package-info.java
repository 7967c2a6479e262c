/** The tool interface, the registry and the call pipeline. */
@NullMarked
package dev.postern.tool;

import org.jspecify.annotations.NullMarked;
