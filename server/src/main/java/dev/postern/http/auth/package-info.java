/** Bearer token and OAuth authentication. */
@NullMarked
package dev.postern.http.auth;

import org.jspecify.annotations.NullMarked;
