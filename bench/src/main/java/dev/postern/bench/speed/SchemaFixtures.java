package dev.postern.bench.speed;

import dev.postern.bench.harness.BenchmarkDatabase;
import dev.postern.bench.harness.DatabaseTarget;
import java.io.IOException;
import java.io.StringReader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.postgresql.PGConnection;

/** The databases for the benchmarks of the schema tools. */
final class SchemaFixtures {
    /** A column that exists only in the table in the middle of the alphabetical order. */
    static final String TARGET_COLUMN = "loyalty_tier";

    private static final Path PAGILA_DIRECTORY = Path.of("../shared/data/pagila");
    private static final Pattern COPY = Pattern.compile("(?ms)^(COPY [^\n]* FROM stdin);\n(.*?)^\\\\\\.$");
    private static final int TABLES_PER_TRANSACTION = 100;
    private static final List<String> NAME_PREFIXES =
            List.of(("account asset batch branch campaign carrier claim contract"
                            + " customer device employee invoice ledger licence order payment product project quote refund"
                            + " region shipment supplier ticket warehouse")
                    .split(" "));
    private static final List<String> NAME_SUFFIXES =
            List.of(("address approval archive balance contact detail document event"
                            + " fee history item limit note plan price profile rating rule status tag")
                    .split(" "));

    private SchemaFixtures() {}

    static String getTableName(int index) {
        int combinationCount = NAME_PREFIXES.size() * NAME_SUFFIXES.size();
        String name = NAME_PREFIXES.get(index % combinationCount / NAME_SUFFIXES.size()) + "_"
                + NAME_SUFFIXES.get(index % NAME_SUFFIXES.size());
        return index < combinationCount ? name : name + "_" + index / combinationCount;
    }

    static String getTargetTableName(int tableCount) {
        return getTableName(Math.min(tableCount, NAME_PREFIXES.size() * NAME_SUFFIXES.size()) / 2);
    }

    /** Creates {@code tableCount} empty tables of eight columns, each with foreign keys to two earlier tables. */
    static DatabaseTarget generateDatabase(BenchmarkDatabase postgres, int tableCount) throws SQLException {
        String database = "tables_" + tableCount;
        if (!postgres.queryColumn("postgres", "SELECT datname FROM pg_database").contains(database)) {
            var script = new StringBuilder();
            for (int i = 0; i < tableCount; i++) {
                script.append("""
                        CREATE TABLE %s (id bigint PRIMARY KEY, owner_id bigint REFERENCES %s, source_id bigint REFERENCES %s,
                            %s_code varchar(20), %s_amount numeric(12, 2), name varchar(80), active boolean, created_at timestamptz);
                        """.formatted(
                                getTableName(i),
                                getTableName(i / 4),
                                getTableName(i * 2 / 3),
                                NAME_PREFIXES.get(i % 23),
                                NAME_SUFFIXES.get(i % 19)));
                if (i % TABLES_PER_TRANSACTION == 0) {
                    script.append("COMMIT;");
                }
            }
            script.append("ALTER TABLE " + getTargetTableName(tableCount) + " ADD " + TARGET_COLUMN + " smallint");
            postgres.createDatabase(database, script.toString());
        }
        return postgres.createDirectTarget(database);
    }

    /** Returns empty if Pagila is absent. It is third-party data and is not in the repository. */
    static Optional<DatabaseTarget> loadPagila(BenchmarkDatabase postgres) throws IOException, SQLException {
        if (!Files.isDirectory(PAGILA_DIRECTORY)) {
            return Optional.empty();
        }
        postgres.createDatabase("pagila", Files.readString(PAGILA_DIRECTORY.resolve("pagila-schema.sql")));
        try (Connection connection = postgres.connect("pagila");
                Statement statement = connection.createStatement()) {
            statement.execute("SET session_replication_role = replica");
            var copyManager = connection.unwrap(PGConnection.class).getCopyAPI();
            for (Matcher copy = COPY.matcher(Files.readString(PAGILA_DIRECTORY.resolve("pagila-data.sql")));
                    copy.find(); ) {
                copyManager.copyIn(copy.group(1), new StringReader(copy.group(2)));
            }
        }
        postgres.vacuumAndCheckpoint("pagila");
        return Optional.of(postgres.createDirectTarget("pagila"));
    }
}
