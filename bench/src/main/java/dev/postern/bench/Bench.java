package dev.postern.bench;

import dev.postern.bench.harness.BenchmarkContext;
import dev.postern.bench.harness.BenchmarkDatabase;
import dev.postern.bench.harness.CompetitorInstaller;
import dev.postern.bench.soak.LimitsSuite;
import dev.postern.bench.soak.SoakSuite;
import dev.postern.bench.speed.HttpSuite;
import dev.postern.bench.speed.IndexesSuite;
import dev.postern.bench.speed.NetworkLatencySuite;
import dev.postern.bench.speed.PolicySuite;
import dev.postern.bench.speed.ScalabilitySuite;
import dev.postern.bench.speed.StdioSuite;
import dev.postern.bench.speed.TasksSuite;
import dev.postern.testkit.ProcessRunner;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.EnumSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

/** {@code bin/bench}: prints Markdown results to stdout and progress to stderr. */
@Command(
        name = "bin/bench",
        description =
                "Benchmarks Postern against other MCP servers. Exits 1 on an incorrect result or a failed suite, not on a missed goal.")
public final class Bench implements Callable<Integer> {
    enum Suite {
        STDIO,
        POLICY,
        HTTP,
        SSH,
        TASKS,
        INDEXES,
        GROWTH,
        LIMITS,
        SOAK;

        @Override
        public String toString() {
            return name().toLowerCase(Locale.ROOT);
        }
    }

    private static final Set<Suite> SUITES_WITH_COMPETITORS =
            EnumSet.of(Suite.STDIO, Suite.HTTP, Suite.SSH, Suite.TASKS);

    @Parameters(paramLabel = "SUITE", description = "${COMPLETION-CANDIDATES}. The default is all but soak.")
    List<Suite> requestedSuites = List.of();

    @Option(names = "--quick", description = "Run few iterations, as a smoke test. The timings are not valid.")
    boolean quick;

    @Option(
            names = {"-h", "--help"},
            usageHelp = true,
            description = "Show this help.")
    boolean help;

    public static void main(String[] arguments) {
        System.exit(new CommandLine(new Bench()).execute(arguments));
    }

    @Override
    public Integer call() throws Exception {
        Set<Suite> suites = requestedSuites.isEmpty()
                ? EnumSet.complementOf(EnumSet.of(Suite.SOAK))
                : EnumSet.copyOf(requestedSuites);
        boolean needsCompetitors = suites.stream().anyMatch(SUITES_WITH_COMPETITORS::contains);
        if (needsCompetitors) {
            CompetitorInstaller.install();
        }
        int exitCode = 0;
        try (var context = new BenchmarkContext(quick)) {
            System.out.printf(
                    "%s on Java %s, PostgreSQL %s%s. %s.%s%n%n",
                    ProcessRunner.runCommand("bin/postern", "--version").strip(),
                    System.getProperty("java.version"),
                    context.getPostgres().queryValue(BenchmarkDatabase.SHOP, "SHOW server_version"),
                    needsCompetitors ? ", " + CompetitorInstaller.describeVersions() : "",
                    describeMachine(),
                    quick ? " **Quick run: the timings are not valid.**" : "");
            for (Suite suite : suites) {
                System.err.println("bench: " + suite);
                try {
                    runSuite(suite, context);
                } catch (Exception e) {
                    System.err.println("bench: " + suite + " failed: " + e);
                    exitCode = 1;
                }
            }
        }
        return exitCode;
    }

    private static void runSuite(Suite suite, BenchmarkContext context) throws Exception {
        switch (suite) {
            case STDIO -> {
                StdioSuite.run(context);
                NetworkLatencySuite.runDirect(context);
            }
            case POLICY -> PolicySuite.run(context);
            case HTTP -> HttpSuite.run(context);
            case SSH -> NetworkLatencySuite.runThroughBastion(context);
            case TASKS -> TasksSuite.run(context);
            case INDEXES -> IndexesSuite.run(context);
            case GROWTH -> ScalabilitySuite.run(context);
            case LIMITS -> LimitsSuite.run(context);
            case SOAK -> SoakSuite.run(context);
        }
    }

    private static String describeMachine() throws IOException {
        String processor = Files.readAllLines(Path.of("/proc/cpuinfo")).stream()
                .filter(line -> line.startsWith("model name"))
                .map(line -> line.replaceFirst(".*: ", ""))
                .findFirst()
                .orElse(System.getProperty("os.arch"));
        return Runtime.getRuntime().availableProcessors() + " cores of " + processor + ", Linux";
    }
}
