package dev.postern.tool.query;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.PostgresCluster;
import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import tools.jackson.databind.JsonNode;

class ValuesTest {
    private static final TestDatabase DATABASE = TestDatabase.create("""
            CREATE TYPE mood AS ENUM ('ok', 'NULL', 'a "b"');
            CREATE DOMAIN positive AS integer CHECK (VALUE > 0);
            CREATE DOMAIN pair AS positive[];
            CREATE DOMAIN moment AS timestamptz;
            CREATE TYPE place AS (name text, size integer);
            DO $$ BEGIN
              EXECUTE format('ALTER DATABASE %I SET timezone = ''Asia/Kathmandu''', current_database());
              EXECUTE format('ALTER DATABASE %I SET datestyle = ''SQL, DMY''', current_database());
              EXECUTE format('ALTER DATABASE %I SET extra_float_digits = -3', current_database());
            END $$""");
    private static final ToolClient CLIENT = ToolClient.of(DATABASE.getUrl(), "PG_MAX_RESULT_BYTES", "4000000");

    @AfterAll
    static void closeClient() {
        CLIENT.close();
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " => ", quoteCharacter = '`', textBlock = """
            true => true
            NULL::integer => null
            (-32768)::int2 => -32768
            4294967295::oid => 4294967295
            9007199254740993 => "9007199254740993"
            count(*) => "1"
            1.10 => "1.10"
            'NaN'::numeric => "NaN"
            0.1::float8 + 0.2 => 0.30000000000000004
            1e300::float8 => 1e+300
            1.1::float4 => 1.1
            'NaN'::float8 => "NaN"
            '-Infinity'::float4 => "-Infinity"
            '{"n": 9007199254740993}'::jsonb => {"n":9007199254740993}
            E'{ "a b\\\\\\\\" :\\n[1.0, "\\\\" x"] }'::json => {"a b\\\\":[1.0,"\\" x"]}
            'null'::jsonb => null
            date '2025-03-01' => "2025-03-01"
            '01/03/2025'::date => "2025-03-01"
            date '0044-03-15 BC' => "0044-03-15 BC"
            timestamp '2025-03-01 00:00' => "2025-03-01T00:00:00"
            timestamp '2025-03-01 00:00:00.000001' => "2025-03-01T00:00:00.000001"
            'infinity'::timestamp => "infinity"
            '-infinity'::timestamptz => "-infinity"
            timestamptz '2025-03-01 00:00' => "2025-03-01T00:00:00+05:45"
            timestamptz '0001-12-31 23:00:00.5Z BC' => "0001-12-31T23:00:00.5Z BC"
            timestamptz '294276-12-31 23:59:59.999999Z' => "294277-01-01T05:44:59.999999+05:45"
            timestamptz '2025-03-01 20:00Z'::date => "2025-03-02"
            interval '1 year 2 days 3.5 seconds' => "1 year 2 days 00:00:03.5"
            '\\xdead'::bytea => "\\\\xdead"
            point(1, 2) => "(1,2)"
            'x'::char(3) => "x  "
            E'é😀\\t"' => "é😀\\t\\""
            ARRAY[0.1234567890123456789] => ["0.1234567890123456789"]
            ARRAY[[1, NULL], [3, 4]] => [[1,null],[3,4]]
            '[0:1]={5,6}'::int[] => [5,6]
            '{}'::text[] => []
            ARRAY['NULL', NULL, '', 'a,{b}', '\\'] => ["NULL",null,"","a,{b}","\\\\"]
            enum_range(NULL::mood) => ["ok","NULL","a \\"b\\""]
            ARRAY[1::positive] => [1]
            ARRAY[ARRAY[1, 2]::pair, ARRAY[3]::pair] => [[1,2],[3]]
            ARRAY['2025-03-01Z'::moment] => ["2025-03-01T05:45:00+05:45"]
            ARRAY[box '((1,1),(0,0))', box '((2,2),(0,0))'] => ["(1,1),(0,0)","(2,2),(0,0)"]
            ARRAY[('a b', 1)::place] => ["(\\"a b\\",1)"]
            ARRAY['{"a": [1]}'::jsonb] => [{"a":[1]}]
            ARRAY[int4range(1, 10)] => ["[1,10)"]
            '1 2'::int2vector => "1 2"
            pg_sleep(0) => ""
            """)
    void encodesValueAsExactJson(String expression, String expectedJson) {
        assertThat(CLIENT.queryValue("SELECT " + expression)).isEqualTo(expectedJson);
    }

    @ParameterizedTest
    @CsvSource(delimiterString = " => ", quoteCharacter = '`', textBlock = """
            Asia/Shanghai => date_trunc('month', timestamptz '2025-03-15') => 2025-03-01T00:00:00+08:00
            America/St_Johns => timestamptz '2025-01-01 00:00:00.25Z' => 2024-12-31T20:30:00.25-03:30
            Europe/London => timestamptz '2025-01-01 00:00Z' => 2025-01-01T00:00:00Z
            Europe/London => timestamptz '2025-07-01 00:00Z' => 2025-07-01T01:00:00+01:00
            Africa/Monrovia => timestamptz '1970-01-01 00:00Z' => 1970-01-01T00:00:00Z
            Etc/GMT-8 => timestamptz '0044-03-15 00:00Z BC' => 0044-03-15T08:00:00+08:00 BC
            UTC-16 => timestamptz '2025-03-01 00:00Z' => 2025-03-01T00:00:00Z
            """)
    void printsTimestamptzInSessionTimeZoneAsValidInput(String timeZone, String expression, String expected) {
        try (ToolClient client = ToolClient.of(DATABASE.getUrl(), "PGTZ", timeZone)) {
            assertThat(client.queryValue("SELECT " + expression)).isEqualTo('"' + expected + '"');
            assertThat(client.queryValue("SELECT $1 = " + expression, expected)).isEqualTo("true");
        }
    }

    @Test
    void parsesThreeDigitUtcOffset() {
        try (ToolClient client = ToolClient.of(DATABASE.getUrl(), "PGTZ", "UTC-100:30")) {
            assertThat(client.queryValue("SELECT timestamptz '2025-03-01 00:00Z'"))
                    .isEqualTo("\"2025-03-01T00:00:00Z\"");
        }
    }

    @Test
    void reloadsTypeOidsAfterFailover() throws Exception {
        try (PostgresCluster firstCluster =
                        PostgresCluster.createLatestVersion().start();
                PostgresCluster secondCluster =
                        PostgresCluster.createLatestVersion().start();
                ToolClient client = ToolClient.of(firstCluster
                        .getUrl()
                        .replace(
                                firstCluster.getPort() + "/",
                                firstCluster.getPort() + ",127.0.0.1:" + secondCluster.getPort() + "/"))) {
            firstCluster.runScript("CREATE DOMAIN code AS integer");
            secondCluster.runScript("CREATE DOMAIN code AS text");
            String oidQuery = "SELECT 'code[]'::regtype::oid";
            assertThat(secondCluster.runScript(oidQuery)).isEqualTo(firstCluster.runScript(oidQuery));

            assertThat(client.queryValue("SELECT ARRAY['7'::code]")).isEqualTo("[7]");
            firstCluster.stop();
            assertThat(client.queryValue("SELECT ARRAY['x'::code]")).isEqualTo("[\"x\"]");
        }
    }

    @Test
    void keepsEveryColumnUnderADistinctKey() {
        assertThat(CLIENT.callForText(
                        "query", ToolClient.createSqlArguments("SELECT 1 id, 2 id, 3 id_2, 4 id, 5 \"1\"")))
                .startsWith("{\"rows\":[{\"id\":1,\"id_3\":2,\"id_2\":3,\"id_4\":4,\"1\":5}]");
    }

    @Test
    void bindsParametersAsUntypedText() {
        assertThat(CLIENT.queryValue("SELECT $2::int - $1 + $2", "1", 5)).isEqualTo("9");
        assertThat(CLIENT.queryValue("SELECT $1", true)).isEqualTo("\"true\"");
        assertThat(CLIENT.queryValue("SELECT $1", (Object) null)).isEqualTo("null");
        assertThat(CLIENT.queryValue("SELECT '{\"a\":1}'::jsonb ? $1", "a")).isEqualTo("true");
        assertThat(CLIENT.queryValue("SELECT $1::int", new BigDecimal("1.0"))).isEqualTo("1");
        assertThat(CLIENT.queryValue("SELECT $1::int", new BigDecimal("1e3"))).isEqualTo("1000");
        assertThat(CLIENT.queryValue("SELECT $1::int8", new BigInteger("9007199254740993")))
                .isEqualTo("\"9007199254740993\"");
        assertThat(CLIENT.queryValue("SELECT $1::numeric", new BigDecimal("0.12345678901234567890")))
                .isEqualTo("\"0.12345678901234567890\"");
        assertThat(CLIENT.queryValue("SELECT $1::int8", new BigDecimal("9e18"))).isEqualTo("\"9000000000000000000\"");
        assertThat(CLIENT.queryValue("SELECT $1::int", new BigDecimal("1." + "0".repeat(30))))
                .isEqualTo("1");
        assertThat(CLIENT.queryValue("SELECT $1::text, $1::numeric = 10::numeric ^ 999", new BigDecimal("1e999")))
                .isEqualTo("\"1E+999\",true");
        assertThat(CLIENT.queryError("SELECT $1::numeric", new BigDecimal("1e999999999"))
                        .get("code")
                        .asString())
                .isEqualTo("22003");
    }

    @Test
    void bindsArrayAsParameterTypeOfStatement() {
        List<Object> texts = Arrays.asList("a\"b", null, "NULL", "\\");
        assertThat(CLIENT.queryValue("SELECT $1::text[]", texts)).isEqualTo("[\"a\\\"b\",null,\"NULL\",\"\\\\\"]");
        assertThat(CLIENT.queryValue("SELECT 2 = ANY($1)", List.of(1, 2))).isEqualTo("true");
        assertThat(CLIENT.queryValue("SELECT ARRAY[[1]] || $1", List.of(List.of(2))))
                .isEqualTo("[[1],[2]]");
        assertThat(CLIENT.queryValue("SELECT $1::jsonb", List.of())).isEqualTo("[]");
        assertThat(CLIENT.queryValue("SELECT '[1,2]'::jsonb @> $1", List.of(1))).isEqualTo("true");
        assertThat(CLIENT.queryValue("SELECT '[1,2]'::jsonb = ANY($1)", List.of(List.of(1, 2))))
                .isEqualTo("true");
        assertThat(CLIENT.queryValue("SELECT $1::jsonb[]", List.of("1", List.of(1))))
                .isEqualTo("[\"1\",[1]]");
        assertThat(CLIENT.queryValue("SELECT $1::jsonb", Map.of("n", new BigInteger("9007199254740993"))))
                .isEqualTo("{\"n\":9007199254740993}");
    }

    @Test
    void rejectsUnpairedSurrogateAndNulCharacter() {
        assertThat(CLIENT.queryError("SELECT $1", "\uD83D").get("code").asString())
                .isEqualTo("22021");
        assertThat(CLIENT.queryError("SELECT $1", "a\0b").get("code").asString())
                .isEqualTo("22021");
        assertThat(CLIENT.queryError("SELECT '\uD83D'").get("code").asString()).isEqualTo("42601");
    }

    /** Compares each random value with PostgreSQL's own text and JSON output for it. */
    @ParameterizedTest
    @ValueSource(strings = {"UTC", "Europe/Amsterdam", "America/St_Johns", "Pacific/Kiritimati"})
    void agreesWithPostgreSqlOnRandomValues(String timeZone) {
        var random = new Random(timeZone.hashCode());
        String alphabet = "aZ0 ,\"\\{}()[]'\n\t\u0001\u007Fé中;NUL";
        try (ToolClient client = ToolClient.of(DATABASE.getUrl(), "PGTZ", timeZone)) {
            for (int i = 0; i < 150; i++) {
                var text = new StringBuilder(random.nextInt(4) == 0 ? "😀" : "");
                random.ints(random.nextInt(9), 0, alphabet.length())
                        .forEach(index -> text.append(alphabet.charAt(index)));
                long days = random.nextLong(-2_400_000, random.nextBoolean() ? 40_000 : 100_000_000);
                JsonNode row = client.query(
                                """
                        WITH v AS (SELECT $1::text t, $2::float8 f, $3::int8 n, $3::numeric / 997 d,
                          timestamp '2000-01-01' + $4::int * interval '1 day' + $5::int8 * interval '1 microsecond' ts)
                        SELECT t, to_json(t) t_, f, f::text f_, n, n::text n_, d, d::text d_, ts, to_json(ts) ts_,
                          ts::date dt, to_json(ts::date) dt_, ts AT TIME ZONE 'UTC' tz,
                          CASE WHEN extract(timezone FROM ts AT TIME ZONE 'UTC')::int % 60 = 0
                              AND extract(timezone FROM ts AT TIME ZONE 'UTC') <> 0
                            THEN to_json(ts AT TIME ZONE 'UTC') #>> '{}'
                            ELSE regexp_replace(to_json(ts) #>> '{}', '( BC)?$', 'Z\\1') END tz_,
                          ARRAY[[t, NULL], [t || t, '']] a, to_json(ARRAY[[t, NULL], [t || t, '']]) a_,
                          jsonb_build_object(t, d) j, jsonb_build_object(t, d)::text j_
                        FROM v""",
                                text.toString(),
                                Double.toString(Math.scalb(random.nextGaussian(), random.nextInt(-1000, 1000))),
                                random.nextLong(),
                                days,
                                random.nextLong(86_400_000_000L))
                        .at("/rows/0");
                String caseDescription = timeZone + " " + i + ": " + row;
                for (String column : List.of("t", "n", "d", "ts", "dt", "tz", "a")) {
                    assertThat(row.get(column)).as(caseDescription).isEqualTo(row.get(column + "_"));
                }
                assertThat(row.get("t").asString()).as(caseDescription).isEqualTo(text.toString());
                for (String column : List.of("f", "j")) {
                    assertThat(row.get(column))
                            .as(caseDescription)
                            .isEqualTo(ToolClient.JSON.readTree(
                                    row.get(column + "_").asString()));
                }
            }
        }
    }
}
