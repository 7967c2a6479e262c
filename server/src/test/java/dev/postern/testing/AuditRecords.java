package dev.postern.testing;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import tools.jackson.databind.JsonNode;

/** Reads the records of calls from an audit directory. */
public final class AuditRecords {
    private AuditRecords() {}

    public static List<JsonNode> readCalls(Path directory) throws IOException {
        var records = new ArrayList<JsonNode>();
        try (Stream<Path> files = Files.walk(directory)) {
            for (Path file :
                    files.filter(path -> path.toString().endsWith(".jsonl")).toList()) {
                Files.readAllLines(file).stream()
                        .map(ToolClient.JSON::readTree)
                        .filter(record -> record.has("tool"))
                        .forEach(records::add);
            }
        }
        return records;
    }
}
