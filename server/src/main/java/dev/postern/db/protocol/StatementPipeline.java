package dev.postern.db.protocol;

import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;

/** Sends several groups of statements in one round trip. Each group ends with a Sync, so it fails independently. */
public final class StatementPipeline {
    private final ProtocolClient protocol;
    private final Queue<Integer> groupSizes = new ArrayDeque<>();

    public StatementPipeline(ProtocolClient protocol) {
        this.protocol = protocol;
    }

    public void addGroup(List<SqlStatement> statements) {
        statements.forEach(protocol::queueStatement);
        protocol.queueSync();
        groupSizes.add(statements.size());
    }

    public void flush() throws IOException {
        protocol.flush();
    }

    /** Reads the next group up to its Sync, even if it failed. An error at commit is thrown too. */
    public List<QueryResult> receiveGroup(ResultLimit limit) throws IOException {
        int groupSize = groupSizes.remove();
        var results = new ArrayList<QueryResult>(groupSize);
        try {
            while (results.size() < groupSize) {
                results.add(protocol.receiveResult(limit, false));
            }
        } catch (ProblemException e) {
            var _ = protocol.awaitSync();
            throw e;
        }
        Problem commitProblem = protocol.awaitSync();
        if (commitProblem != null) {
            throw commitProblem.toException();
        }
        return results;
    }
}
