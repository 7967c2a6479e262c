/** The tools that run SQL. */
@NullMarked
package dev.postern.tool.query;

import org.jspecify.annotations.NullMarked;
