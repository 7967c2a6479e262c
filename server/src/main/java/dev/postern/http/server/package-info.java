/** The Jetty endpoints, limits and metrics. */
@NullMarked
package dev.postern.http.server;

import org.jspecify.annotations.NullMarked;
