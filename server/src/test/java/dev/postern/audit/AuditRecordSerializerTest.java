package dev.postern.audit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.audit.AuditRecord.Kind;
import dev.postern.audit.AuditRecord.Request;
import dev.postern.audit.reader.StoredRecord;
import dev.postern.problem.Problem;
import dev.postern.sql.SqlQuoting;
import dev.postern.testing.Stress;
import dev.postern.testing.UnitTest;
import dev.postern.util.text.ClasspathResources;
import dev.postern.util.text.ControlCharacterEscaper;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.time.Duration;
import java.time.Instant;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import tools.jackson.databind.JsonNode;

@UnitTest
class AuditRecordSerializerTest {
    static Stream<List<String>> loadRedactionCases() {
        return Arrays.stream(ClasspathResources.readText(AuditRecordSerializerTest.class, "secrets.txt")
                        .split("\n\n"))
                .map(block -> block.lines()
                        .filter(line -> !line.startsWith("#"))
                        .map(line -> line.replace("\\n", "\n"))
                        .toList())
                .filter(lines -> !lines.isEmpty());
    }

    @ParameterizedTest
    @MethodSource("loadRedactionCases")
    void redactsOnlyPasswordsInSql(List<String> inputAndExpected) {
        assertThat(serializeToJson(inputAndExpected.getFirst(), Map.of(), null)
                        .get("sql")
                        .asString())
                .isEqualTo(inputAndExpected.getLast());
    }

    @Test
    void redactsPasswordParameterInRecordAndError() {
        JsonNode record = serializeToJson(
                "INSERT INTO users (name, password) VALUES ($1, $2)",
                Map.of("params", List.of("ann", "hunter2")),
                "Failing row contains (ann, hunter2).");
        assertThat(record.get("params")).hasToString("[\"ann\",\"[redacted]\"]");
        assertThat(record.get("error").asString()).isEqualTo("Failing row contains (ann, [redacted]).");
    }

    @Test
    void redactsOnlyQuotedPasswordInError() {
        assertThat(serializeError("ALTER ROLE a PASSWORD 'it''s", "unterminated quoted string at or near \"'it''s\""))
                .isEqualTo("unterminated quoted string at or near \"[redacted]\"");
        assertThat(serializeError("ALTER ROLE a PASSWORD ror", "syntax error at or near \"ror\""))
                .isEqualTo("syntax error at or near \"[redacted]\"");
        assertThat(serializeError("SELECT f()", "could not connect to postgres://a:hunter2@h/db"))
                .isEqualTo("could not connect to postgres://a:[redacted]@h/db");
        assertThat(serializeError("SELECT password", "column \"password\" does not exist"))
                .isEqualTo("column \"password\" does not exist");
    }

    @Test
    void redactsPasswordsInOtherArguments() {
        Map<String, Object> arguments =
                Map.of("host", "h", "password", "hunter2", "queries", List.of("ALTER ROLE a PASSWORD 'hunter3'"));
        assertThat(serializeToJson(null, arguments, null).get("arguments"))
                .isEqualTo(AuditRecordFixtures.parseJson("""
                {"host": "h", "password": "[redacted]", "queries": ["ALTER ROLE a PASSWORD '[redacted]'"]}"""));
    }

    @Test
    void escapesControlCharactersLosslessly() {
        String text = "é😀\0\n\r\u001b[2J\u007f\u009b\u2028\u202e\ud800 \"\\";
        String line = serializeToLine(text, Map.of("params", Arrays.asList(text, null, 1.5, true)), text);
        assertThat(line.codePoints().filter(ControlCharacterEscaper::isInvisible))
                .isEmpty();
        assertThat(line).contains("é");
        JsonNode record = AuditRecordFixtures.parseJson(line);
        assertThat(record.get("sql").asString()).isEqualTo(text);
        assertThat(record.get("params").get(0).asString()).isEqualTo(text);
    }

    @Test
    void truncatesAndMarksValuesOverLimit() {
        Object nestedValue = 1;
        for (int depth = 0; depth < 1000; depth++) {
            nestedValue = List.of(nestedValue);
        }
        String line =
                serializeToLine("x".repeat(3_000_000), Map.of("params", Collections.nCopies(3_000_000, "y")), null);
        assertThat(line.length()).isLessThan(3_100_000);
        assertThat(AuditRecordFixtures.parseJson(line).get("sql").asString())
                .hasSize(1_000_005)
                .endsWith("[cut]");
        assertThat(line).contains("\"y\",\"[cut]\"");
        assertThat(serializeToLine(null, Map.of("deep", nestedValue), null)).contains("[\"[cut]\"]");
    }

    /** SQL_MAX_LEN counts the code points that were sent. */
    @Test
    @Stress
    void recordsEndOfPaddedStatementWithinSqlLimit() {
        String nestedValue = "crypt(" + "1,".repeat(400_000) + "1)";
        for (int depth = 0; depth < 6; depth++) {
            nestedValue = SqlQuoting.quoteLiteral(nestedValue);
        }
        for (String padding :
                List.of(nestedValue + ",", "token='',".repeat(100_000), "/*" + "😀".repeat(900_000) + "*/")) {
            String sql = serializeToJson("SELECT " + padding + "1 FROM users", Map.of(), null)
                    .get("sql")
                    .asString();
            assertThat(sql.substring(sql.length() - 12)).isEqualTo("1 FROM users");
        }
    }

    @Test
    void truncatesLongNumberLikeText() {
        Map<String, Object> arguments =
                Map.of("params", List.of("x".repeat(999_000), new BigDecimal("0." + "1".repeat(5_000))));
        assertThat(serializeToLine(null, arguments, null).contains("111[cut]")).isTrue();
    }

    /** Input that made the serializer throw or hang would leave its call unrecorded. */
    @Test
    @Timeout(60)
    @Stress
    void serializesArbitraryTextWithoutFailure() {
        String[] fragments =
                "password| |'|\"|$$|$1|(|)|,|=|E|U&|\\|--|/*|*/|\n|\0|\ud800|😀|alter role |values|crypt|://|:|@|;|%L"
                        .split("\\|", -1);
        var random = new Random(3);
        for (int i = 0; i < 20_000; i++) {
            var sql = new StringBuilder();
            random.ints(random.nextInt(16), 0, fragments.length).forEach(fragment -> sql.append(fragments[fragment]));
            assertThat(serializeToLine(sql.toString(), Map.of("params", List.of("p")), sql.toString()))
                    .as("%s", sql)
                    .endsWith("}");
        }
        for (String fragment : fragments) {
            for (String prefix : List.of("password='", "'password=\"", "token ", "'://:")) {
                String sql = prefix + fragment.repeat(50_000);
                assertThat(serializeToLine(sql, Map.of(), sql)).endsWith("}");
            }
        }
    }

    private static String serializeError(String sql, String error) {
        return serializeToJson(sql, Map.of(), error).get("error").asString();
    }

    private static JsonNode serializeToJson(String sql, Map<String, Object> arguments, String error) {
        return AuditRecordFixtures.parseJson(serializeToLine(sql, arguments, error));
    }

    private static String serializeToLine(String sql, Map<String, Object> arguments, String error) {
        var request = new Request("id", "ann", null, null, "default", "execute", sql, arguments);
        Problem problem = error == null ? null : new Problem(Problem.Origin.DATABASE, error, "42601");
        var record = new AuditRecord(Kind.CALL, request, List.of(), Verdict.FAILED, problem, null, Duration.ZERO);
        return new String(AuditRecordSerializer.serialize(record), UTF_8);
    }

    static Stream<Map<String, Object>> provideEdgeCaseArguments() {
        return Stream.of(
                Map.of("params", List.of(new BigDecimal("0." + "1".repeat(100_000)), new BigDecimal("1e-999999999"))),
                Map.of("params", List.of(BigInteger.TEN.pow(2000))),
                Map.of("😀", 1, "\0\u202e", 2),
                Map.of("\ud800", 1, "a\udc00", 2),
                Map.of("k".repeat(2000) + "a", 1, "k".repeat(2000) + "b", 2));
    }

    /** An unparsable record would be missing from search results, and would fail every later verification. */
    @ParameterizedTest(name = "{index}")
    @MethodSource("provideEdgeCaseArguments")
    void writesParsableRecordForEdgeCaseArguments(Map<String, Object> arguments) {
        byte[] recordJson = serializeToLine("SELECT 1", arguments, null).getBytes(UTF_8);

        StoredRecord storedRecord = StoredRecord.parse(new HashChain(HashChainKey.of(null))
                .appendRecord(recordJson, Instant.now())
                .line());

        assertThat(storedRecord).extracting(parsedRecord -> parsedRecord.sql).isEqualTo("SELECT 1");
    }
}
