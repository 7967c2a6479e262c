package dev.postern.admin.redteam;

/**
 * The outcome of one probe.
 *
 * @param subject the probed relation, function or SQL text
 */
public record ProbeResult(Kind kind, String subject, String detail) {
    public static final ProbeResult PASSED = new ProbeResult(Kind.PASSED, "", "");

    public enum Kind {
        PASSED,
        LEAK,
        UNTESTED
    }

    static ProbeResult leak(String subject, String detail) {
        return new ProbeResult(Kind.LEAK, subject, detail);
    }

    static ProbeResult untested(String subject, String detail) {
        return new ProbeResult(Kind.UNTESTED, subject, detail);
    }
}
