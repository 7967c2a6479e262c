/** Schema search and foreign key paths. */
@NullMarked
package dev.postern.catalog.search;

import org.jspecify.annotations.NullMarked;
