package dev.postern.policy;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.catalog.SecurityCatalog;
import dev.postern.catalog.loader.SecurityCatalogLoader;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.testing.TestDatabase;
import dev.postern.util.concurrent.CancellationToken;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class EffectivePolicyTest {
    private static final SecurityCatalog SECURITY_CATALOG = loadSecurityCatalog("""
            CREATE SCHEMA api; CREATE SCHEMA private; CREATE SCHEMA facade; CREATE SCHEMA "My Schema";
            CREATE TABLE api.people (id int PRIMARY KEY, dropped int, email text, ssn text,
              host text GENERATED ALWAYS AS (split_part(email, '@', 2)) STORED,
              area text GENERATED ALWAYS AS (left(ssn, 3)) STORED,
              twice int GENERATED ALWAYS AS (id * 2) STORED);
            ALTER TABLE api.people DROP dropped;
            CREATE TABLE api.staff (badge text) INHERITS (api.people);
            CREATE TABLE api.events (id int, ip text, body text) PARTITION BY RANGE (id);
            CREATE TABLE api.events_1 (body text, ip text, id int);
            ALTER TABLE api.events ATTACH PARTITION api.events_1 FOR VALUES FROM (0) TO (9);
            CREATE TABLE private.keys (id int, value text);
            CREATE VIEW api.ids AS SELECT id FROM api.people;
            CREATE VIEW api.ids_nested AS SELECT id FROM api.ids;
            CREATE VIEW api.emails AS SELECT id, email AS "the address", ssn FROM api.people;
            CREATE VIEW api.nested AS SELECT id, a FROM (SELECT id, "the address" AS a FROM api.emails) s;
            CREATE VIEW api.filtered AS SELECT id FROM api.people WHERE ssn LIKE '1%';
            CREATE VIEW api.whole AS SELECT id, to_json(p) FROM api.people p;
            CREATE VIEW api.of_child AS SELECT email FROM api.staff;
            CREATE VIEW api.of_generated AS SELECT host FROM api.people;
            CREATE MATERIALIZED VIEW api.stored AS SELECT lower(email) FROM api.people;
            CREATE FUNCTION api.get_email(int) RETURNS text LANGUAGE sql AS 'SELECT email FROM api.people WHERE id = $1';
            CREATE VIEW api.by_function AS SELECT api.get_email(1);
            CREATE VIEW api.of_private AS SELECT value FROM private.keys;
            CREATE VIEW api.of_system AS SELECT relname FROM pg_class;
            CREATE VIEW facade.by_text AS SELECT query_to_xml('SELECT email FROM api.people', true, true, '');
            CREATE VIEW api.renamed AS SELECT id, email FROM api.people;
            ALTER VIEW api.renamed RENAME email TO mail;
            CREATE VIEW api.renamed_ambiguous AS SELECT max(id) AS id, email AS login FROM api.people
              WHERE EXISTS (SELECT id, body FROM api.events) GROUP BY email HAVING EXISTS (SELECT id, body FROM api.events);
            ALTER VIEW api.renamed_ambiguous RENAME login TO body;
            CREATE VIEW api.rows AS SELECT id, e FROM api.events e;
            CREATE EXTENSION pg_buffercache SCHEMA facade; CREATE EXTENSION fuzzystrmatch;
            CREATE VIEW facade.soundex_codes AS SELECT soundex(value) FROM private.keys;
            CREATE VIEW facade.keys AS SELECT id FROM private.keys;
            CREATE VIEW facade.emails AS SELECT email FROM api.people;
            CREATE TABLE "My Schema"."a.b, ""c"":hash" ("x:partial" text, y text);
            CREATE TABLE public."User" ("createdAt" date, "Name" text, name text);
            """);

    private static SecurityCatalog loadSecurityCatalog(String script) {
        try (var database = new Database(
                Settings.of(Map.of("DATABASE_URL", TestDatabase.create(script).getUrl())))) {
            return SecurityCatalogLoader.load(database, TransactionContext.ADMINISTRATIVE, new CancellationToken());
        }
    }

    private static EffectivePolicy createEffectivePolicy(String tables, String columns, String masks) {
        var environment = new HashMap<>(Map.of("ALLOWED_TABLES", tables, "SINGLE_TENANT", "true", "MASK_KEY", "k"));
        environment.compute("ALLOWED_COLUMNS", (_, _) -> columns);
        environment.compute("MASKED_COLUMNS", (_, _) -> masks);
        return new EffectivePolicy(new PolicyConfig(Settings.of(environment)), SECURITY_CATALOG);
    }

    private static List<String> getRelationNames(EffectivePolicy effectivePolicy) {
        return effectivePolicy.getRelations().stream()
                .map(AllowedRelation::getName)
                .toList();
    }

    private static String formatVisibleColumns(EffectivePolicy effectivePolicy, String schema, String name) {
        return effectivePolicy.findRelation(schema, name).orElseThrow().getVisibleColumns().stream()
                .map(column -> column.name()
                        + (column.mask() == null ? "" : ":" + column.mask().getConfigName()))
                .collect(joining(" "));
    }

    @Test
    void wildcardSkipsViewsThatReadRestrictedData() {
        EffectivePolicy effectivePolicy = createEffectivePolicy("api.*", null, "api.people.email, api.people.ssn");
        assertThat(getRelationNames(effectivePolicy)).containsExactly("events", "ids", "ids_nested", "people", "rows");
        assertThat(effectivePolicy.getSkippedViews())
                .containsEntry("api.filtered", "it reads api.people.ssn, which is hidden or masked")
                .containsEntry("api.of_private", "it reads private.keys, which is not allowed");
    }

    @Test
    void wildcardKeepsViewsWhenNothingIsRestricted() {
        assertThat(createEffectivePolicy("api.*", null, null).getSkippedViews())
                .containsOnlyKeys("api.of_private", "api.of_system");
    }

    @Test
    void skipsRestrictedViewDespiteListedColumns() {
        assertThat(getRelationNames(createEffectivePolicy("api.*", "api.people.id api.ids.* api.filtered.*", null)))
                .contains("ids")
                .doesNotContain("filtered");
    }

    @Test
    void schemaOfViewsMayReadOtherTablesButNotMaskedColumns() {
        assertThat(getRelationNames(createEffectivePolicy("facade.*", null, "api.people.email")))
                .containsExactly("keys", "soundex_codes");
    }

    @Test
    void hidesAllColumnsOfTableWithoutColumnEntry() {
        EffectivePolicy effectivePolicy = createEffectivePolicy("api.people api.events", "api.people.id", null);
        assertThat(formatVisibleColumns(effectivePolicy, "api", "people")).isEqualTo("id");
        assertThat(formatVisibleColumns(effectivePolicy, "api", "events")).isEmpty();
        assertThat(effectivePolicy.findRelation("api", "people").orElseThrow().columns())
                .hasSize(6);
    }

    @Test
    void generatedColumnInheritsFromItsSources() {
        EffectivePolicy effectivePolicy = createEffectivePolicy(
                "api.people",
                "api.people.id api.people.email api.people.host api.people.area api.people.twice",
                "api.people.email:partial");
        assertThat(formatVisibleColumns(effectivePolicy, "api", "people"))
                .isEqualTo("id email:partial host:redact twice");
    }

    @Test
    void namedPartitionInheritsItsParentsRules() {
        EffectivePolicy effectivePolicy = createEffectivePolicy(
                "api.events_1", "api.events.id api.events.ip api.events_1.*", "api.events.ip:HASH");
        assertThat(formatVisibleColumns(effectivePolicy, "api", "events_1")).isEqualTo("ip:hash id");
        assertThat(formatVisibleColumns(
                        createEffectivePolicy("api.events_1", "api.events.id", null), "api", "events_1"))
                .isEqualTo("id");
    }

    @Test
    void appliesChildMaskToParent() {
        assertThat(formatVisibleColumns(createEffectivePolicy("api.events", null, "api.events_1.ip"), "api", "events"))
                .isEqualTo("id ip:redact body");
    }

    @Test
    void appliesSourceColumnRulesToListedView() {
        EffectivePolicy effectivePolicy = createEffectivePolicy(
                "api.people api.emails api.nested",
                "api.people.id api.people.email api.emails.* api.nested.*",
                "api.people.email:partial");
        assertThat(formatVisibleColumns(effectivePolicy, "api", "emails")).isEqualTo("id the address:partial");
        assertThat(formatVisibleColumns(effectivePolicy, "api", "nested")).isEqualTo("id a:partial");
    }

    @Test
    void masksRenamedViewColumn() {
        assertThat(formatVisibleColumns(
                        createEffectivePolicy("api.renamed", null, "api.people.email"), "api", "renamed"))
                .isEqualTo("id mail:redact");
        assertThat(formatVisibleColumns(
                        createEffectivePolicy("api.renamed_ambiguous", null, "api.people.email"),
                        "api",
                        "renamed_ambiguous"))
                .isEqualTo("id body:redact");
    }

    @Test
    void redactsWholeRowColumnOfView() {
        assertThat(formatVisibleColumns(
                        createEffectivePolicy("api.rows", null, "api.events.ip:partial api.events.body:partial"),
                        "api",
                        "rows"))
                .isEqualTo("id e:redact");
    }

    @Test
    void redactsColumnWithTwoMaskTypes() {
        assertThat(formatVisibleColumns(
                        createEffectivePolicy("api.events", null, "api.events.ip:hash api.*.ip:partial"),
                        "api",
                        "events"))
                .contains("ip:redact");
    }

    @Test
    void matchesQuotedAndUnquotedNames() {
        assertThat(getRelationNames(createEffectivePolicy(" API.People ,\r\n\"api\".\"events\",", null, null)))
                .containsExactly("events", "people");
        assertThat(formatVisibleColumns(
                        createEffectivePolicy("public.User", "public.User.createdAt public.User.Name", null),
                        "public",
                        "User"))
                .isEqualTo("createdAt name");
        assertThat(formatVisibleColumns(
                        createEffectivePolicy("public.User", null, "public.User.Name"), "public", "User"))
                .isEqualTo("createdAt Name:redact name:redact");
        String quotedName = "\"My Schema\".\"a.b, \"\"c\"\":hash\"";
        assertThat(formatVisibleColumns(
                        createEffectivePolicy(quotedName, null, quotedName + ".\"x:partial\""),
                        "My Schema",
                        "a.b, \"c\":hash"))
                .isEqualTo("x:partial:redact y");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            people               |                 |                           | people must be schema.table
            api.people.          |                 |                           | api.people. must be schema.table
            api.peo*             |                 |                           | api.peo* must be schema.table
            *.*                  |                 |                           | *.* must be schema.table
            pg_catalog.pg_class  |                 |                           | system schema
            information_schema.* |                 |                           | system schema
            api.peeple           |                 |                           | ALLOWED_TABLES: api.peeple matches no table
            missing.*            |                 |                           | missing.* matches no table
            api.people           | people.id       |                           | must be schema.table.column
            api.people           | api.people.xmin |                           | ALLOWED_COLUMNS: api.people.xmin matches no column
            api.people           |                 | api.people.emial          | MASKED_COLUMNS: api.people.emial matches no column
            api.people           |                 | api.peeple.email          | api.peeple.email matches no table
            api.people           |                 | api.people.email:parital  | must end in :redact, :partial or :hash
            api.people           |                 | api.people.email: partial | no space after the colon
            """)
    void rejectsInvalidEntryAndNamesIt(String tables, String columns, String masks, String message) {
        assertThatThrownBy(() -> createEffectivePolicy(tables, columns, masks))
                .isInstanceOf(SettingsException.class)
                .hasMessageContaining(message);
    }
}
