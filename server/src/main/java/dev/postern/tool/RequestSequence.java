package dev.postern.tool;

import dev.postern.datasource.DataSource;
import dev.postern.datasource.SessionEffect;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The messages of a client that may send calls without waiting for responses: a stdio stream, or one batch. Some
 * failures invalidate the calls behind them. After SESSION_LOST or a failed SET they would run without the session's
 * state, and after a failed BEGIN each write would commit on its own. Each such failure sets a barrier, which rejects
 * the calls for that database that were sent before the client could see the error.
 */
public final class RequestSequence {
    private static final Problem BEHIND_LOST_SESSION = ErrorCode.SESSION_LOST.createProblem(
            "This call did not run: it was queued behind a call that reported the loss of the session state.");
    private static final Problem BEHIND_FAILED_BEGIN = ErrorCode.TRANSACTION_LEFT_OPEN.createProblem(
            "This statement did not run: it was queued behind a BEGIN, START TRANSACTION or SAVEPOINT that failed,"
                    + " so it would have committed outside that transaction.");
    private static final Problem BEHIND_FAILED_SETUP = ErrorCode.NOT_SUPPORTED
            .createProblem(
                    "This statement did not run: it was queued behind a failed statement that would have set up the"
                            + " session, such as SET or CREATE TEMP TABLE, so it could have used another table or role.")
            .withHint("Resolve the earlier error, then send this statement again.");

    /** Covers the entries from {@code firstIndex} to {@code lastIndex}, which is unbounded until the barrier is closed. */
    private static final class Barrier {
        final long firstIndex;
        long lastIndex = Long.MAX_VALUE;
        boolean reported;

        Barrier(long firstIndex) {
            this.firstIndex = firstIndex;
        }
    }

    // All state, that of barriers and entries too, is guarded by this object's monitor.
    private final Map<String, Barrier> lostSessionByDatabase = new HashMap<>();
    private final Map<String, Barrier> failedBeginByDatabase = new HashMap<>();
    private final Map<String, Barrier> failedSetupByDatabase = new HashMap<>();
    private final List<Barrier> barriersToClose = new ArrayList<>();
    private long entryCount;

    /** Adds the next message, in order of arrival. The calls of a batch share one entry. */
    public synchronized Entry addEntry() {
        return new Entry(entryCount++);
    }

    /** Call when every message received has an entry. Later entries are not rejected for an error reported so far. */
    public synchronized void closeReportedBarriers() {
        for (Barrier barrier : barriersToClose) {
            barrier.lastIndex = entryCount - 1;
        }
        barriersToClose.clear();
    }

    /** One message of the sequence. */
    public final class Entry {
        private final long index;

        /** A cancelled call has no response, so its barrier passes to the next call that it rejects. */
        private final List<Barrier> barriersToReport = new ArrayList<>(0);

        private Entry(long index) {
            this.index = index;
        }

        /** Whether this entry's response is the first to tell the client of a barrier's cause. */
        public boolean reportsBarrier() {
            synchronized (RequestSequence.this) {
                return !barriersToReport.isEmpty();
            }
        }

        /** Call just before the response is written. */
        public void markReported() {
            synchronized (RequestSequence.this) {
                for (Barrier barrier : barriersToReport) {
                    barrier.reported = true;
                    barriersToClose.add(barrier);
                }
            }
        }

        /** Runs {@code call}, unless a barrier rejects it. */
        <R> R runUnlessBlocked(DataSource dataSource, Function<DataSource, R> call) {
            String database = dataSource.getInfo().name();
            Barrier lostSession = findBarrier(lostSessionByDatabase, database);
            if (lostSession != null) {
                throw reject(lostSession, BEHIND_LOST_SESSION);
            }
            Barrier failedBegin = findBarrier(failedBeginByDatabase, database);
            Barrier barrier = failedBegin != null ? failedBegin : findBarrier(failedSetupByDatabase, database);
            Problem rejection = failedBegin != null ? BEHIND_FAILED_BEGIN : BEHIND_FAILED_SETUP;
            try {
                return barrier == null || !dataSource.mayWrite()
                        ? call.apply(dataSource)
                        : ReadOnlyAttempt.run(dataSource, call, () -> reject(barrier, rejection));
            } catch (ProblemException e) {
                if (e.getProblem().hasCode(ErrorCode.SESSION_LOST)) {
                    setBarrier(lostSessionByDatabase, database);
                }
                throw e;
            }
        }

        /** Sets a barrier if the failed call's {@code sql} would have started a transaction or set up the session. */
        void recordFailure(String database, String sql) {
            switch (SessionEffect.classifyStatement(sql)) {
                case STARTS_TRANSACTION -> setBarrier(failedBeginByDatabase, database);
                case SETS_UP_SESSION -> setBarrier(failedSetupByDatabase, database);
                case NONE -> {}
            }
        }

        private @Nullable Barrier findBarrier(Map<String, Barrier> barriers, String database) {
            synchronized (RequestSequence.this) {
                Barrier barrier = barriers.get(database);
                return barrier != null && barrier.firstIndex <= index && index <= barrier.lastIndex ? barrier : null;
            }
        }

        private void setBarrier(Map<String, Barrier> barriers, String database) {
            synchronized (RequestSequence.this) {
                var barrier = new Barrier(index);
                barriers.put(database, barrier);
                barriersToReport.add(barrier);
            }
        }

        private ProblemException reject(Barrier barrier, Problem problem) {
            synchronized (RequestSequence.this) {
                if (!barrier.reported) {
                    barriersToReport.add(barrier);
                }
            }
            return problem.withOrigin(Problem.Origin.REJECTED).toException();
        }
    }
}
