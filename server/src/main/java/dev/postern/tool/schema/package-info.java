/** The tools that read the catalog. */
@NullMarked
package dev.postern.tool.schema;

import org.jspecify.annotations.NullMarked;
