/** Shared infrastructure: the database, the servers under test, their clients and the result tables. */
@NullMarked
package dev.postern.bench.harness;

import org.jspecify.annotations.NullMarked;
