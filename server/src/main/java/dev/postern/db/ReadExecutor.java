package dev.postern.db;

import dev.postern.db.protocol.ProtocolClient;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.SqlStatement;
import dev.postern.util.concurrent.CancellationToken;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;

/** Runs statements in a {@link ReadTransaction}, which is always rolled back. */
final class ReadExecutor {
    private final SessionSettings settings;

    ReadExecutor(SessionSettings settings) {
        this.settings = settings;
    }

    List<QueryResult> executeRead(
            ConnectionLease lease, TransactionContext context, List<SqlStatement> statements, ResultLimit limit)
            throws IOException {
        ProtocolClient protocol = lease.protocol;
        sendReadOnly(lease, context, () -> {
            for (SqlStatement statement : statements) {
                protocol.queueStatement(statement);
            }
        });
        var results = new ArrayList<QueryResult>(statements.size());
        while (results.size() < statements.size()) {
            results.add(protocol.receiveResult(limit, results.size() == statements.size() - 1));
        }
        lease.hasUnreadRows = !results.getLast().isComplete();
        return results;
    }

    /** The type OIDs of $1, $2, ... in {@code sql}, which does not run. */
    List<Integer> describeParameters(ConnectionLease lease, TransactionContext context, String sql) throws IOException {
        sendReadOnly(lease, context, () -> lease.protocol.queueParameterDescribe(sql));
        return lease.protocol.receiveParameterTypes();
    }

    <T> T runInTransaction(
            ConnectionLease lease,
            TransactionContext context,
            CancellationToken cancellation,
            Function<Transaction, T> work)
            throws IOException {
        var transaction = new Transaction(lease, cancellation);
        ReadTransaction readTransaction = StandbyIsolation.runWithRetry(lease, _ -> {
            var attemptedTransaction = ReadTransaction.create(settings, lease.connection, context);
            List<QueryResult> results = transaction.run(attemptedTransaction.begin(), ResultLimit.NONE);
            settings.recordLocalSettings(lease.connection, results.getLast());
            return attemptedTransaction;
        });
        try {
            return work.apply(transaction);
        } finally {
            lease.runCleanup(readTransaction.end());
        }
    }

    /** Sends what {@code messageSender} queues inside a transaction, and reads up to the response to its first message. */
    private void sendReadOnly(ConnectionLease lease, TransactionContext context, Runnable messageSender)
            throws IOException {
        var _ = StandbyIsolation.runWithRetry(lease, _ -> {
            ProtocolClient protocol = lease.protocol;
            PooledConnection connection = lease.connection;
            ReadTransaction pinnedTransaction = ReadTransaction.createWithSessionPins(settings, connection, context);
            ReadTransaction readTransaction = pinnedTransaction != null
                    ? pinnedTransaction
                    : ReadTransaction.create(settings, connection, context);
            readTransaction.begin().forEach(protocol::queueWithoutDescribe);
            messageSender.run();
            protocol.queueSync();
            // A separate Sync group, so that an error in the statements does not skip it.
            readTransaction.end().forEach(protocol::queueWithoutDescribe);
            protocol.queueSync();
            protocol.flush();
            for (int i = 1; i < readTransaction.begin().size(); i++) {
                var _ = protocol.receiveResult(ResultLimit.NONE, false);
            }
            QueryResult lastResult = protocol.receiveResult(ResultLimit.NONE, false);
            if (pinnedTransaction != null && connection.pinnedTimeoutMillis > 0) {
                connection.statementTimeoutMillis = connection.pinnedTimeoutMillis;
            } else {
                settings.recordLocalSettings(connection, lastResult);
                if (pinnedTransaction != null) {
                    // If the statements at the end fail, the pool closes the connection.
                    connection.pinnedTimeoutMillis = connection.statementTimeoutMillis;
                }
            }
            return lastResult;
        });
    }
}
