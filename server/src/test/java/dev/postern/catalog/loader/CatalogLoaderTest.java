package dev.postern.catalog.loader;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.catalog.Attribute;
import dev.postern.catalog.Catalog;
import dev.postern.catalog.Catalog.ColumnVisibility;
import dev.postern.catalog.CatalogFilter;
import dev.postern.catalog.CatalogScope;
import dev.postern.catalog.Relation;
import dev.postern.catalog.Routine;
import dev.postern.config.Settings;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.testing.TestDatabase;
import dev.postern.util.concurrent.CancellationToken;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;

class CatalogLoaderTest {
    private static final TestDatabase POSTGRES = TestDatabase.create("""
            CREATE ROLE catalog_reader LOGIN PASSWORD 'x';
            CREATE TYPE mood AS ENUM ('ok', 'sad');
            CREATE TABLE vault (id int PRIMARY KEY, pin_code text, felt text);
            CREATE TABLE people (id int, dropped int, ssn text UNIQUE, email varchar(80) NOT NULL UNIQUE, moods mood[],
              vault_id int REFERENCES vault, copy vault, twice int GENERATED ALWAYS AS (id * 2) STORED,
              PRIMARY KEY (id) INCLUDE (email));
            ALTER TABLE people DROP dropped;
            CREATE TABLE visits (person int REFERENCES people, email varchar(80) REFERENCES people (email), day date)
              PARTITION BY RANGE (day);
            CREATE TABLE visits_all PARTITION OF visits DEFAULT;
            INSERT INTO visits (day) SELECT '2025-01-01' FROM generate_series(1, 7);
            ANALYZE visits_all;
            COMMENT ON TABLE people IS 'Keyed by SSN too';
            COMMENT ON COLUMN people.vault_id IS 'See "vault".';
            COMMENT ON COLUMN people.id IS 'Also their pin_code';
            COMMENT ON COLUMN people.moods IS 'How they felt';
            CREATE FUNCTION age_of(person int) RETURNS int LANGUAGE sql AS 'SELECT 1';
            GRANT SELECT (id, email) ON people TO catalog_reader;
            GRANT SELECT ON visits TO catalog_reader;
            """);
    private static final Catalog CATALOG = loadCatalog();

    private static Catalog loadCatalog() {
        try (var database = new Database(Settings.of(Map.of("DATABASE_URL", POSTGRES.getUrl("catalog_reader", "x"))))) {
            return CatalogLoader.load(
                    database, TransactionContext.ADMINISTRATIVE, CatalogScope.ALL, new CancellationToken());
        }
    }

    @Test
    void loadsFullCatalogAsUnprivilegedRole() {
        Relation people = CATALOG.findOnSearchPath("people").orElseThrow();
        Relation visits = CATALOG.findRelation("public", "visits").orElseThrow();
        Relation partition = CATALOG.findRelation("public", "visits_all").orElseThrow();

        assertThat(CATALOG.getSearchPath()).containsExactly("pg_catalog", "public");
        assertThat(people.columns()).extracting(Attribute::number).containsExactly(1, 3, 4, 5, 6, 7, 8);
        assertThat(people.columns())
                .filteredOn(Attribute::readable)
                .extracting(Attribute::name)
                .containsExactly("id", "email");
        assertThat(people.findColumn("email").orElseThrow().type().name()).isEqualTo("character varying(80)");
        assertThat(people.findColumn("moods").orElseThrow().type().enumLabels()).containsExactly("ok", "sad");
        assertThat(people.findColumn("twice").orElseThrow().generated()).isTrue();
        assertThat(people.primaryKey()).containsExactly("id");
        assertThat(people.estimatedRows()).isNull();
        assertThat(visits.estimatedRows()).isEqualTo(7);
        assertThat(visits.childOids()).containsExactly(partition.oid());
        assertThat(partition.parentOids()).containsExactly(visits.oid());
        assertThat(List.of(people, visits, partition))
                .extracting(Relation::isReadable)
                .containsExactly(true, true, false);
        assertThat(CATALOG.getForeignKeys())
                .extracting(key -> key.from().columns() + key.to().name())
                .containsExactly("[vault_id]vault", "[person]people", "[email]people");
        assertThat(CATALOG.getRoutines())
                .containsExactly(new Routine("public", "age_of", "person integer", "integer", null, false));
    }

    @Test
    void omitsHiddenNamesFromFilteredCatalog() {
        Catalog filteredCatalog = CatalogFilter.filterVisible(
                CATALOG,
                relation -> List.of("people", "visits").contains(relation.name()),
                (_, column) -> switch (column.name()) {
                    case "ssn" -> ColumnVisibility.HIDDEN;
                    case "email" -> ColumnVisibility.MASKED;
                    default -> ColumnVisibility.VISIBLE;
                });

        String catalogText = List.of(
                        filteredCatalog.getRelations(), filteredCatalog.getForeignKeys(), filteredCatalog.getRoutines())
                .toString();
        assertThat(catalogText.replace("vault_id", ""))
                .contains("How they felt")
                .doesNotContainIgnoringCase("ssn", "pin_code", "vault", "visits_all", "age_of", "estimatedRows=7");
        assertThat(filteredCatalog.getSchemas()).containsExactly("public");
        assertThat(filteredCatalog.getForeignKeys())
                .extracting(key -> key.from().columns())
                .containsExactly(List.of("person"));
        assertThat(filteredCatalog.findOnSearchPath("people").orElseThrow().columns())
                .filteredOn(Attribute::masked)
                .extracting(Attribute::number)
                .containsExactly(2);
    }
}
