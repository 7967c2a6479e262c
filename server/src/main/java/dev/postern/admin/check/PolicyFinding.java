package dev.postern.admin.check;

/**
 * A failure or warning reported by {@code postern policy check}.
 *
 * @param rule the stable identifier of the rule
 * @param message the description, in complete sentences
 * @param remedy SQL that fixes the finding, or an instruction if no statement can fix it
 */
public record PolicyFinding(Severity severity, String rule, String message, String remedy) {
    public enum Severity {
        FAILURE,
        WARNING
    }

    public static PolicyFinding createFailure(String rule, String message, String remedy) {
        return new PolicyFinding(Severity.FAILURE, rule, message, remedy);
    }

    public static PolicyFinding createWarning(String rule, String message, String remedy) {
        return new PolicyFinding(Severity.WARNING, rule, message, remedy);
    }

    public boolean isFailure() {
        return severity == Severity.FAILURE;
    }
}
