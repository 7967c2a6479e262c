package dev.postern.datasource;

import dev.postern.db.TransactionContext;
import dev.postern.util.concurrent.CancellationToken;

/** The state of one call that a {@link DatabaseBackend} needs. Tools never see it, so they cannot replace a part. */
record ExecutionContext(Principal principal, CancellationToken cancellation, ExecutionListener listener) {
    TransactionContext getTransactionContext() {
        return principal.transactionContext();
    }

    boolean mayWrite() {
        return principal.mayWrite();
    }

    ExecutionContext toReadOnly() {
        return new ExecutionContext(
                new Principal(principal.tenant(), principal.transactionContext(), /* mayWrite= */ false),
                cancellation,
                listener);
    }
}
