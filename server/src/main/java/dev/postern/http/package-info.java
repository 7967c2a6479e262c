/** Types that HTTP authentication and the HTTP server share. */
@NullMarked
package dev.postern.http;

import org.jspecify.annotations.NullMarked;
