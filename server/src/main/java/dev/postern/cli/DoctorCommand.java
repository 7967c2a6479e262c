package dev.postern.cli;

import dev.postern.admin.doctor.SetupDiagnostics;
import dev.postern.admin.doctor.SetupDiagnostics.Status;
import dev.postern.admin.doctor.SetupDiagnostics.Step;
import dev.postern.util.text.ControlCharacterEscaper;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "doctor",
        description = {
            "Diagnose the setup without changing it. Stops at the first failed step and prints a remedy.",
            "Steps: settings, SSH, network, TLS, login, role, extensions, policy, tools, audit."
        },
        footer = {"%nExample:", "  postern --config postern.toml doctor"})
final class DoctorCommand implements Callable<Integer> {
    @Spec
    @SuppressWarnings("NullAway.Init")
    CommandSpec command;

    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    record Report(boolean ok, List<Step> steps) {}

    @Override
    public Integer call() {
        var steps = new ArrayList<Step>();
        new SetupDiagnostics(step -> {
                    steps.add(step);
                    if (!json) {
                        printStep(step);
                    }
                })
                .runDiagnostics(() -> ConfigOption.loadSettings(command));
        Optional<Step> failedStep =
                steps.stream().filter(step -> step.status() == Status.FAIL).findFirst();
        if (json) {
            ConsoleOutput.printJson(new Report(failedStep.isEmpty(), steps));
        }
        return failedStep
                .map(step ->
                        step.step().equals(SetupDiagnostics.SETTINGS_STEP) ? ExitCodes.USAGE_ERROR : ExitCodes.FAILURE)
                .orElse(ExitCodes.SUCCESS);
    }

    private static void printStep(Step step) {
        String databasePrefix = step.database() == null ? "" : step.database() + ": ";
        String code = step.code() == null ? "" : " (" + step.code() + ")";
        printLine(step.status().name(), step.step(), databasePrefix + step.summary() + code);
        if (step.remedy() != null) {
            printLine("", "", step.remedy());
        }
    }

    private static void printLine(String status, String step, String text) {
        System.out.printf(Locale.ROOT, "%-5s %-11s %s%n", status, step, ControlCharacterEscaper.escapeText(text));
    }
}
