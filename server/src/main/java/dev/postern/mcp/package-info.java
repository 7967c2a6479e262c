/** JSON-RPC and the MCP revisions. */
@NullMarked
package dev.postern.mcp;

import org.jspecify.annotations.NullMarked;
