/** Name resolution for SELECT. No policy and no I/O. */
@NullMarked
package dev.postern.analyzer;

import org.jspecify.annotations.NullMarked;
