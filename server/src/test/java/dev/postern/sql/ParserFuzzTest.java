package dev.postern.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Fuzzes the lexer, parser and printer with Jazzer. {@code -Dfuzz.seconds=600} extends the run. */
public class ParserFuzzTest {
    /** Every input must be rejected with a position, or parse to a tree whose printed SQL round-trips. */
    public static void fuzzerTestOneInput(byte[] input) {
        String printedSql;
        try {
            printedSql = SqlPrinter.print(Parser.parse(new String(input, UTF_8)));
        } catch (ParseException e) {
            if (e.getPosition() == null) {
                throw new IllegalStateException("parse error without a position: " + e.getMessage(), e);
            }
            return;
        }
        try {
            if (!SqlPrinter.print(Parser.parse(printedSql)).equals(printedSql)) {
                throw new IllegalStateException("printed SQL parses to a different tree: " + printedSql);
            }
        } catch (ParseException e) {
            // The printer's parentheses count as nesting.
            if (e.getKind() != ParseException.Kind.TOO_DEEP) {
                throw new IllegalStateException("printed SQL does not parse: " + printedSql, e);
            }
        }
    }

    @Test
    void parsesOrRejectsEveryFuzzedInput(@TempDir Path directory) throws Exception {
        Path seedDirectory = Files.createDirectory(directory.resolve("seeds"));
        List<String> corpus = SqlCorpus.readAllStatements();
        for (int i = 0; i < corpus.size(); i += i < 100 ? 1 : 20) {
            Files.writeString(seedDirectory.resolve("seed" + i), corpus.get(i));
        }
        Process jazzer = new ProcessBuilder(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-cp",
                        System.getProperty("java.class.path"),
                        "com.code_intelligence.jazzer.Jazzer",
                        "--target_class=" + getClass().getName(),
                        "--instrumentation_includes=dev.postern.sql.**",
                        "--custom_hook_includes=dev.postern.sql.**",
                        "-seed=1",
                        "-max_len=600",
                        "-max_total_time=" + Integer.getInteger("fuzz.seconds", 5),
                        seedDirectory.toString())
                .directory(directory.toFile())
                .redirectErrorStream(true)
                .start();
        String output = new String(jazzer.getInputStream().readAllBytes(), UTF_8);
        assertThat(jazzer.waitFor()).as(output).isZero();
        assertThat(output)
                .contains("Instrumented dev.postern.sql.Lexer", "Instrumented dev.postern.sql.Parser", "DONE");
    }
}
