package dev.postern.cli;

import dev.postern.problem.Notices;
import dev.postern.problem.Problem;
import dev.postern.util.text.ControlCharacterEscaper;
import java.io.Console;
import java.util.List;
import org.jspecify.annotations.Nullable;
import tools.jackson.databind.json.JsonMapper;

/** Terminal detection, and output with control characters escaped. */
final class ConsoleOutput {
    private ConsoleOutput() {}

    @SuppressWarnings("SystemConsoleNull") // System.console() can return null on JDK 25.
    static boolean isTerminal() {
        Console console = System.console();
        return console != null && console.isTerminal();
    }

    static void printJson(Object value) {
        System.out.println(
                ControlCharacterEscaper.escapeText(JsonMapper.shared().writeValueAsString(value)));
    }

    /** Prints the message of {@code cause} on stderr, and returns {@code exitCode}. */
    static int printError(Exception cause, int exitCode) {
        String.valueOf(cause.getMessage())
                .lines()
                .forEach(line -> System.err.println("postern: " + ControlCharacterEscaper.escapeText(line)));
        return exitCode;
    }

    /** Prints {@code problem} on stderr in psql's format, and returns {@link ExitCodes#FAILURE}. */
    static int printProblem(Problem problem) {
        Notices notices = problem.notices();
        if (notices != null) {
            printNotices(notices.format(Integer.MAX_VALUE));
        }
        printField("ERROR " + problem.code(), problem.message());
        printField("DETAIL", problem.detail());
        printField("POSITION", problem.position());
        printField("HINT", problem.hint());
        printField("CONTEXT", problem.context());
        printField("CORRELATION ID", problem.correlationId());
        return ExitCodes.FAILURE;
    }

    /** Prints each notice on one line of stderr. A notice already includes its severity prefix. */
    static void printNotices(List<String> notices) {
        notices.forEach(notice -> System.err.println(ControlCharacterEscaper.escapeText(notice)));
    }

    private static void printField(String label, @Nullable Object text) {
        if (text != null) {
            System.err.println(label + ": " + ControlCharacterEscaper.escapeText(text.toString()));
        }
    }
}
