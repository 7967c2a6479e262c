/** JSON to and from maps and lists. */
@NullMarked
package dev.postern.util.json;

import org.jspecify.annotations.NullMarked;
