package dev.postern.db.conninfo;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.config.SettingsException;
import dev.postern.util.crypto.PemReader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.IntStream;

/** Reads libpq's {@code pg_service.conf}. pgjdbc's parser accepts only pgjdbc's parameter names. */
final class PgServiceFile {
    private PgServiceFile() {}

    /** Returns the parameters of {@code service}, if {@code file} defines it. As in libpq, the first duplicate wins. */
    static Optional<Map<String, String>> readService(Path file, String service) {
        List<String> lines = readLines(file);
        int sectionIndex = IntStream.range(0, lines.size())
                .filter(i -> lines.get(i).startsWith('[' + service + ']'))
                .findFirst()
                .orElse(-1);
        if (sectionIndex < 0) {
            return Optional.empty();
        }
        var pairs = new LinkedHashMap<String, String>();
        for (int i = sectionIndex + 1; i < lines.size() && !lines.get(i).startsWith("["); i++) {
            String line = lines.get(i);
            if (!line.isEmpty() && !line.startsWith("#")) {
                String[] pair = line.split("=", 2);
                if (pair.length < 2 || line.startsWith("ldap:")) {
                    throw new SettingsException("Line " + (i + 1) + " of " + file + " must be name=value.");
                }
                pairs.putIfAbsent(pair[0].strip(), pair[1]);
            }
        }
        return Optional.of(pairs);
    }

    private static List<String> readLines(Path file) {
        try {
            return new String(Files.readAllBytes(file), UTF_8)
                    .lines()
                    .map(String::strip)
                    .toList();
        } catch (IOException e) {
            throw new SettingsException(
                    "Cannot read the service file " + file + ": " + PemReader.describeFailure(e) + ".");
        }
    }
}
