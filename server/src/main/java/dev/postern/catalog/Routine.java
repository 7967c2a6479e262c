package dev.postern.catalog;

import org.jspecify.annotations.Nullable;

/**
 * A function, aggregate or procedure outside the system schemas that the role can call from SQL.
 *
 * @param resultType null for a procedure
 */
public record Routine(
        String schema,
        String name,
        String arguments,
        @Nullable String resultType,
        @Nullable String comment,
        boolean isExtensionMember) {}
