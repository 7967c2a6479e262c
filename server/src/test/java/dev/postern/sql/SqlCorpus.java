package dev.postern.sql;

import dev.postern.testing.ExternalResources;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import tools.jackson.databind.json.JsonMapper;

/** Reads the corpora of SQL statements in the test data. */
public final class SqlCorpus {
    private SqlCorpus() {}

    public static List<String> readStatements(String name) {
        try {
            return Files.readAllLines(ExternalResources.requireDataFile("grammar/" + name + ".jsonl")).stream()
                    .map(line -> JsonMapper.shared().readValue(line, String.class))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static List<String> readAllStatements() {
        return Stream.of("hidden_table", "model_written", "postgres_regress")
                .flatMap(name -> readStatements(name).stream())
                .toList();
    }

    static Optional<Query> tryParse(String sql) {
        try {
            return Optional.of(Parser.parse(sql));
        } catch (ParseException e) {
            return Optional.empty();
        }
    }
}
