package dev.postern.tool.schema;

import static dev.postern.tool.schema.SchemaToolsTest.toStringList;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.TestDatabase;
import dev.postern.testing.ToolClient;
import java.nio.file.Path;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import tools.jackson.databind.JsonNode;

/** Names in other scripts, nested domains, and a schema for each tenant. */
class UnusualSchemaTest {
    private static final TestDatabase POSTGRES = TestDatabase.create("""
            CREATE ROLE unusual_reader LOGIN PASSWORD 'x';
            CREATE TYPE mood AS ENUM ('ok', 'sad');
            CREATE DOMAIN known_mood AS mood NOT NULL;
            CREATE DOMAIN staff_mood AS known_mood;
            CREATE DOMAIN boss_mood AS staff_mood;
            CREATE TABLE moods (one boss_mood, many staff_mood[]);
            CREATE TABLE "Kunden" ("Straße" text, "고객번호" int, "店舗URL" text);
            CREATE TABLE "給与" ("日付" date, "基本給額" int);
            CREATE TABLE "Löhne" ();
            CREATE TABLE "Maße" ();
            CREATE TABLE staff (id int, ssn text, "マイナンバー" text, "เงินเดือน" int, "💰" int);
            GRANT SELECT (id) ON staff TO unusual_reader;
            DO $$ BEGIN FOR i IN 1..12 LOOP
              EXECUTE format('CREATE SCHEMA firm_%1$s; CREATE TABLE firm_%1$s.invoices ()', i);
            END LOOP; END $$;
            CREATE TABLE invoices ();
            """);
    private static final ToolClient CLIENT = ToolClient.of(POSTGRES.getUrl());

    @AfterAll
    static void closeClient() {
        CLIENT.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            STRASSE | "Kunden"."Straße" text
            번호    | "Kunden"."고객번호" integer
            url     | "Kunden"."店舗URL" text
            invoice | invoices (table)
            """)
    void ranksBestMatchFirst(String query, String expectedMatch) {
        assertThat(toStringList(CLIENT.callForJson("search_schema", Map.of("query", query))
                        .get("matches")))
                .first()
                .isEqualTo(expectedMatch);
    }

    @Test
    void suggestsNearestNameForMisspelledSchema() {
        assertThat(CLIENT.queryError("TABLE firm7.invoices").get("hint").asString())
                .startsWith("Did you mean firm_7.invoices ");
    }

    @Test
    void inheritsNullabilityAndEnumLabelsThroughNestedDomains() {
        JsonNode columns =
                CLIENT.callForJson("describe_table", Map.of("table", "moods")).get("columns");

        assertThat(columns)
                .extracting(column -> column.get("nullable").asBoolean())
                .containsExactly(false, true);
        assertThat(columns)
                .allSatisfy(column ->
                        assertThat(toStringList(column.get("enumLabels"))).containsExactly("ok", "sad"));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            false | 詳細は給与テーブルを参照
            false | 基本給額から計算
            false | マイナンバーの下4桁
            false | ssnの下4桁
            false | ＳＳＮ
            false | ssn의 마지막 네 자리
            false | ดูเงินเดือนด้วย
            false | Aus Lo\u0308hne
            false | Aus MASSE
            false | See 💰
            true  | 入社の日付
            true  | 給料ではない
            true  | Not from assn
            """)
    void omitsCommentThatNamesHiddenObjectInAnyScript(boolean isVisible, String comment, @TempDir Path auditDirectory) {
        POSTGRES.runScript("COMMENT ON COLUMN staff.id IS '" + comment + "'");
        try (var client = ToolClient.of(
                POSTGRES.getUrl("unusual_reader", "x"),
                "ALLOWED_TABLES",
                "public.staff",
                "ALLOWED_COLUMNS",
                "public.staff.id",
                "SINGLE_TENANT",
                "true",
                "AUDIT_LOG",
                auditDirectory.toString())) {
            assertThat(client.callForText("describe_table", Map.of("table", "staff"))
                            .contains(comment))
                    .isEqualTo(isVisible);
            assertThat(client.callForJson("search_schema", Map.of("query", comment))
                            .get("matches"))
                    .hasSize(isVisible ? 1 : 0);
        }
    }
}
