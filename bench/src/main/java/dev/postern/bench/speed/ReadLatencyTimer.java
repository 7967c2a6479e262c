package dev.postern.bench.speed;

import dev.postern.bench.harness.DatabaseTarget;
import dev.postern.bench.harness.OrdersQuery;
import dev.postern.bench.harness.ServerUnderTest;
import dev.postern.bench.harness.StdioClient;
import dev.postern.bench.harness.TimedResponse;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** Times reads through a new server on stdio. Every server gets the same reads in the same order. */
final class ReadLatencyTimer implements AutoCloseable {
    final StdioClient client;
    final SplittableRandom random = new SplittableRandom(1);
    private final ServerUnderTest server;

    ReadLatencyTimer(ServerUnderTest server, DatabaseTarget target) throws IOException {
        this.server = server;
        this.client = server.startStdio(target);
    }

    Samples timeReads(int readCount, int rowCount) throws IOException {
        return timeReads(readCount, () -> OrdersQuery.createRandom(random, rowCount));
    }

    /** Sends the reads sequentially, and verifies the responses after the last one. */
    Samples timeReads(int readCount, Supplier<OrdersQuery> queryGenerator) throws IOException {
        List<OrdersQuery> queries =
                Stream.generate(queryGenerator).limit(readCount).toList();
        var responses = new ArrayList<TimedResponse>(readCount);
        for (var request : queries.stream()
                .map(query -> server.createQueryRequest(query.sql()))
                .toList()) {
            responses.add(client.call(request));
        }
        return verifyAndCollectLatencies(queries, responses);
    }

    /** Sends {@code readCount} point reads at once, and returns the milliseconds until the last response. */
    double timeConcurrentReads(int readCount) throws IOException {
        List<OrdersQuery> queries = Stream.generate(() -> OrdersQuery.createRandom(random, 1))
                .limit(readCount)
                .toList();
        List<TimedResponse> responses = client.callConcurrently(queries.stream()
                .map(query -> server.createQueryRequest(query.sql()))
                .toList());
        return verifyAndCollectLatencies(queries, responses).computePercentile(100);
    }

    private Samples verifyAndCollectLatencies(List<OrdersQuery> queries, List<TimedResponse> responses) {
        var millis = new Samples();
        for (int i = 0; i < queries.size(); i++) {
            queries.get(i).verifyRows(server.extractRows(responses.get(i)));
            millis.add(responses.get(i).getLatencyMillis());
        }
        return millis;
    }

    @Override
    public void close() {
        client.close();
    }
}
