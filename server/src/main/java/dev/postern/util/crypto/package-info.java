/** PEM files, digests and random tokens. */
@NullMarked
package dev.postern.util.crypto;

import org.jspecify.annotations.NullMarked;
