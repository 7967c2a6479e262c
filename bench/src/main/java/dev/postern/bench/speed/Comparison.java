package dev.postern.bench.speed;

import static dev.postern.bench.harness.ServerUnderTest.POSTERN;

import dev.postern.bench.harness.CompetitorInstaller;
import dev.postern.bench.harness.MarkdownTable;
import dev.postern.bench.harness.ServerUnderTest;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A table of medians by workload and server, with Postern's ratio to the best competitor. */
final class Comparison {
    private final String heading;
    private final List<ServerUnderTest> servers;
    private final List<Row> rows = new ArrayList<>();
    private final Set<ServerUnderTest> failedServers = EnumSet.noneOf(ServerUnderTest.class);

    interface Measurement {
        void measure(ServerUnderTest server) throws Exception;
    }

    Comparison(String heading, ServerUnderTest... competitors) {
        this.heading = heading;
        this.servers = Stream.concat(Stream.of(POSTERN), Stream.of(competitors)).toList();
    }

    /** Adds a workload. By default, lower values are better. */
    Row addRow(String title) {
        rows.add(new Row(title));
        return rows.getLast();
    }

    /** Interleaves the servers in each round, so that background load affects them equally. */
    void runRounds(int roundCount, Measurement measurement) throws Exception {
        for (int round = 0; round < roundCount; round++) {
            for (ServerUnderTest server : servers) {
                if (CompetitorInstaller.isInstalled(server) && !failedServers.contains(server)) {
                    measureServer(measurement, server);
                }
            }
        }
    }

    private void measureServer(Measurement measurement, ServerUnderTest server) throws Exception {
        // Avoids a garbage collection in the benchmark process during the measurement.
        System.gc();
        try {
            measurement.measure(server);
        } catch (Exception e) {
            if (server == POSTERN) {
                throw e;
            }
            failedServers.add(server);
            System.err.println("bench: " + server.getTitle() + " failed: " + e);
        }
    }

    void print() {
        var columns = new ArrayList<>(List.of("Workload"));
        servers.forEach(server -> columns.add(server.getTitle()));
        if (servers.size() > 1) {
            columns.addAll(List.of("Against the best competitor", "Goal"));
        }
        var table = new MarkdownTable(heading, columns.toArray(String[]::new));
        rows.forEach(row -> table.addRow(Arrays.copyOf(row.formatCells(), columns.size())));
        table.print();
    }

    final class Row {
        private final String title;
        private final Map<ServerUnderTest, Samples> samples = new EnumMap<>(ServerUnderTest.class);
        private boolean isHigherBetter;
        private double goalRatio;
        private @Nullable ServerUnderTest baselineServer;

        private Row(String title) {
            this.title = title;
        }

        Row preferHigher() {
            isHigherBetter = true;
            return this;
        }

        /** @param ratio the factor by which Postern should outperform the best competitor */
        Row setGoal(double ratio) {
            goalRatio = ratio;
            return this;
        }

        Row setGoal(double ratio, ServerUnderTest competitor) {
            baselineServer = competitor;
            return setGoal(ratio);
        }

        Samples getSamples(ServerUnderTest server) {
            return samples.computeIfAbsent(server, _ -> new Samples());
        }

        private String[] formatCells() {
            var cells = new ArrayList<>(List.of(title));
            servers.forEach(server -> cells.add(formatMedian(server)));
            OptionalDouble bestRatio = computeMinRatio(servers);
            cells.add(bestRatio.isPresent() ? formatRatio(bestRatio.getAsDouble()) : "");
            cells.add(
                    goalRatio == 0
                            ? ""
                            : formatVerdict(
                                    baselineServer == null ? bestRatio : computeMinRatio(List.of(baselineServer))));
            return cells.toArray(String[]::new);
        }

        private String formatMedian(ServerUnderTest server) {
            if (isMeasured(server)) {
                return MarkdownTable.formatNumber(getSamples(server).computeMedian());
            }
            return !CompetitorInstaller.isInstalled(server)
                    ? "missing"
                    : failedServers.contains(server) ? "failed" : "";
        }

        private boolean isMeasured(ServerUnderTest server) {
            return getSamples(server).getCount() > 0;
        }

        private OptionalDouble computeMinRatio(List<ServerUnderTest> candidates) {
            double posternMedian = getSamples(POSTERN).computeMedian();
            return candidates.stream()
                    .filter(server -> server != POSTERN && isMeasured(server))
                    .mapToDouble(competitor -> isHigherBetter
                            ? posternMedian / getSamples(competitor).computeMedian()
                            : getSamples(competitor).computeMedian() / posternMedian)
                    .min();
        }

        private String formatVerdict(OptionalDouble ratio) {
            String goalLabel =
                    formatRatio(goalRatio) + (baselineServer == null ? "" : " " + baselineServer.getTitle()) + ": ";
            if (ratio.isEmpty()) {
                return goalLabel + "not compared";
            }
            String ratioLabel = baselineServer == null ? "" : " at " + formatRatio(ratio.getAsDouble());
            return goalLabel + MarkdownTable.formatVerdict(ratio.getAsDouble() >= goalRatio) + ratioLabel;
        }

        private static String formatRatio(double ratio) {
            return MarkdownTable.formatNumber(ratio) + "×";
        }
    }
}
