/** The stdio transport. */
@NullMarked
package dev.postern.mcp.stdio;

import org.jspecify.annotations.NullMarked;
