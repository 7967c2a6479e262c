package dev.postern.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.audit.Verdict;
import dev.postern.audit.reader.AuditException;
import dev.postern.audit.reader.AuditReader;
import dev.postern.audit.reader.AuditReport;
import dev.postern.audit.reader.CompactionResult;
import dev.postern.audit.reader.HtmlReportRenderer;
import dev.postern.audit.reader.RecordFilter;
import dev.postern.audit.reader.TextReportRenderer;
import dev.postern.audit.reader.VerificationResult;
import dev.postern.config.SettingType;
import dev.postern.config.SettingsException;
import java.io.PrintWriter;
import java.time.Instant;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "audit",
        description = "Read the audit log at AUDIT_LOG. Default: the log in the user's state directory.",
        footer = {"%nExample:", "  postern audit search --verdict refused --since 2h"},
        subcommands = {
            AuditCommand.VerifySubcommand.class,
            AuditCommand.SearchSubcommand.class,
            AuditCommand.ReportSubcommand.class,
            AuditCommand.CompactSubcommand.class,
            AuditCommand.SqlSubcommand.class
        })
final class AuditCommand {
    private static final String ALLOW_UNKEYED_DESCRIPTION =
            "Accept records written before AUDIT_KEY was set. Such records can be forged without the key.";

    /** Opens the audit log, prints progress, and maps an {@link AuditException} to an exit code. */
    abstract static class AuditSubcommand implements Callable<Integer> {
        @Spec
        @SuppressWarnings("NullAway.Init")
        CommandSpec command;

        @Option(names = "--json", description = "Print JSON.")
        boolean json;

        abstract int run(AuditReader reader);

        @Override
        public Integer call() {
            try (AuditReader reader = AuditReader.open(ConfigOption.loadSettings(command), this::showProgress)) {
                int exitCode = run(reader);
                if (reader.getUnreadableLineCount() > 0) {
                    System.err.println("postern: skipped lines that are not valid audit records ("
                            + reader.getUnreadableLineCount() + "). `postern audit verify` lists them.");
                    return ExitCodes.FAILURE;
                }
                return exitCode;
            } catch (AuditException e) {
                return ConsoleOutput.printError(e, ExitCodes.FAILURE);
            }
        }

        void showProgress(long lineCount) {
            if (ConsoleOutput.isTerminal()) {
                System.err.printf(Locale.ROOT, "%,d records read\r", lineCount);
            }
        }

        void printResult(String result) {
            if (ConsoleOutput.isTerminal()) {
                System.err.print(" ".repeat(30) + '\r');
            }
            System.out.print(result);
        }
    }

    @Command(
            name = "verify",
            description = "Verify the hash chains. Exits 1 if a record was edited, removed or reordered.",
            footer = {"%nExample:", "  AUDIT_LOG=/var/log/postern AUDIT_KEY=... postern audit verify"})
    static final class VerifySubcommand extends AuditSubcommand {
        @Option(names = "--allow-unkeyed", description = ALLOW_UNKEYED_DESCRIPTION)
        boolean allowUnkeyed;

        @Override
        int run(AuditReader reader) {
            VerificationResult verification = reader.verify(allowUnkeyed);
            printResult(json ? verification.toJson() : verification.toText());
            return verification.isIntact() ? ExitCodes.SUCCESS : ExitCodes.FAILURE;
        }
    }

    @Command(
            name = "search",
            description = "Print matching records, oldest first. With --json, print one stored record per line.",
            footer = {"%nExample:", "  postern audit search --tenant acme --verdict refused --since 7d"})
    static final class SearchSubcommand extends AuditSubcommand {
        @Option(
                names = {"--correlation-id", "--id"},
                paramLabel = "ID",
                description = "The correlationId of an error.")
        @Nullable
        String correlationId;

        @Option(names = "--verdict", paramLabel = "VERDICT", description = "allowed, refused or failed.")
        @Nullable
        Verdict verdict;

        @Mixin
        AuditFilterOptions filterOptions = new AuditFilterOptions();

        private long matchCount;

        @Override
        int run(AuditReader reader) {
            RecordFilter filter = filterOptions.createFilter(correlationId, verdict);
            var out = new PrintWriter(System.out, false, UTF_8);
            try {
                reader.search(filter, json, record -> {
                    out.println(record);
                    // checkError() also flushes. An error means that the pipe was closed, for example by `head`.
                    return ++matchCount % 100 != 0 || !out.checkError();
                });
            } finally {
                out.flush();
            }
            if (matchCount == 0 && !json) {
                printResult("No record matches.\n");
            }
            return ExitCodes.SUCCESS;
        }

        /** Stops printing progress at the first match, because the output then shows it. */
        @Override
        void showProgress(long lineCount) {
            if (matchCount == 0) {
                super.showProgress(lineCount);
            }
        }
    }

    @Command(
            name = "report",
            description = "Summarize calls and refusals by time, rule, caller, tenant and table; list the slowest.",
            footer = {"%nExample:", "  postern audit report --since 30d --html audit.html"})
    static final class ReportSubcommand extends AuditSubcommand {
        @Option(names = "--html", paramLabel = "FILE", description = "Also write a self-contained HTML report.")
        @Nullable
        String htmlFile;

        @Mixin
        AuditFilterOptions filterOptions = new AuditFilterOptions();

        @Override
        int run(AuditReader reader) {
            AuditReport report = reader.createReport(filterOptions.createFilter(null, null));
            printResult(json ? report.toJson() : TextReportRenderer.renderText(report));
            if (htmlFile != null) {
                HtmlReportRenderer.writeHtml(report, SettingType.parsePath(htmlFile));
            }
            return ExitCodes.SUCCESS;
        }
    }

    @Command(
            name = "compact",
            description = "Replace old records with daily totals. Their SQL and other details are permanently deleted.",
            footer = {"%nExample:", "  postern audit compact --keep-days 90 --keep-months 24"})
    static final class CompactSubcommand extends AuditSubcommand {
        @Option(names = "--keep-days", paramLabel = "N", description = "Days to keep records. Default: 30.")
        int keepDays = 30;

        @Option(names = "--keep-months", paramLabel = "N", description = "Months to keep totals. Default: 13.")
        int keepMonths = 13;

        @Option(names = "--allow-unkeyed", description = ALLOW_UNKEYED_DESCRIPTION)
        boolean allowUnkeyed;

        @Override
        int run(AuditReader reader) {
            if (keepDays < 0 || keepDays > 36_500 || keepMonths < 0 || keepMonths > 1_200) {
                throw new SettingsException("--keep-days must be from 0 to 36500, and --keep-months from 0 to 1200.");
            }
            CompactionResult compaction = reader.compact(keepDays, keepMonths, allowUnkeyed, Instant.now());
            printResult(json ? compaction.toJson() : compaction.toText());
            return ExitCodes.SUCCESS;
        }
    }

    @Command(
            name = "sql",
            description = "Print the SQL that creates the audit table and its two roles, without executing it.",
            footer = {"%nExample:", "  postern audit sql | psql -v ON_ERROR_STOP=1 postgres://admin@db/audit"})
    static final class SqlSubcommand implements Callable<Integer> {
        @Option(names = "--json", description = "Print JSON.")
        boolean json;

        @Override
        public Integer call() {
            if (json) {
                ConsoleOutput.printJson(Map.of("sql", AuditReader.getTableSql()));
            } else {
                System.out.print(AuditReader.getTableSql());
            }
            return ExitCodes.SUCCESS;
        }
    }
}
