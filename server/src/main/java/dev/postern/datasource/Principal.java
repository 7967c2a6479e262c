package dev.postern.datasource;

import dev.postern.db.TransactionContext;
import org.jspecify.annotations.Nullable;

/**
 * What an {@link dev.postern.auth.Identity} maps to on one database. It is resolved once for each call.
 *
 * @param tenant from the identity or the settings, never from an argument
 * @param transactionContext applies to every statement of the call
 * @param mayWrite whether both the identity and the database allow writes
 */
public record Principal(@Nullable String tenant, TransactionContext transactionContext, boolean mayWrite) {}
