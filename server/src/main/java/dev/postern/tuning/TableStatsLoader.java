package dev.postern.tuning;

import dev.postern.analyzer.RelationResolver;
import dev.postern.analyzer.ResolvedRelation;
import dev.postern.catalog.Relation;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ProblemException;
import dev.postern.sql.QualifiedName;
import dev.postern.sql.SqlQuoting;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Loads the columns, indexes and statistics of referenced tables and views, in the planning transaction. */
final class TableStatsLoader implements RelationResolver {
    /** The limit after compression: a third of a page, minus the index tuple header. */
    private static final int MAX_BTREE_KEY_BYTES = 2692;

    private static final String UNKNOWN_SCHEMA = "";

    /** The default sample size of ANALYZE. */
    private static final int SAMPLE_ROW_COUNT = 30_000;

    private static final String DESCRIBE_TABLE_SQL = """
            SELECT pg_catalog.format('%s.%I', c.relnamespace::pg_catalog.regnamespace, c.relname) AS table_name,
                   c.oid, n.nspname AS schema_name,
                   CASE c.relkind WHEN 'v' THEN pg_catalog.pg_get_viewdef(c.oid) END AS view_definition,
                   ARRAY(SELECT am.amname || ' ' || pg_catalog.pg_get_indexdef(i.indexrelid, 1, true)
                                || CASE WHEN opcdefault THEN '' ELSE ' ' || opcname END
                         FROM pg_catalog.pg_index i
                         JOIN pg_catalog.pg_class ic ON ic.oid = i.indexrelid
                         JOIN pg_catalog.pg_am am ON am.oid = ic.relam
                         JOIN pg_catalog.pg_opclass class ON class.oid = i.indclass[0]
                         WHERE i.indrelid = c.oid AND i.indisvalid AND i.indpred IS NULL) AS leading_index_keys,
                   (SELECT pg_catalog.format('%s.%I', relnamespace::pg_catalog.regnamespace, relname)
                             FROM pg_catalog.pg_class WHERE oid = coalesce(pg_catalog.pg_partition_root(c.oid), c.oid))
                     AS root_name,
                   c.relkind = 'p' AS is_partitioned,
                   c.relkind = 'p' OR pg_catalog.pg_relation_size(c.reltoastrelid) > 0 AS may_have_toasted_values,
                   a.attname AS column_name,
                   CASE WHEN a.attgenerated = 'v' THEN 'VIRTUAL'
                        WHEN t.typcategory = 'A' THEN 'ARRAY'
                        WHEN t.typname IN ('jsonb', 'tsvector') THEN 'DOCUMENT'
                        WHEN t.typname IN ('text', 'varchar') THEN 'TEXT'
                        WHEN t.typname = 'bpchar' THEN 'PADDED_TEXT'
                        ELSE 'OTHER' END AS kind,
                   -- HypoPG accepts any array or row type, but CREATE INDEX fails unless its members are sortable.
                   member.typtype IN ('e', 'r', 'm') OR EXISTS (
                       SELECT FROM pg_catalog.pg_opclass JOIN pg_catalog.pg_am am ON am.oid = opcmethod
                       WHERE amname = 'btree' AND opcdefault
                         AND (opcintype = member.oid OR opcintype IN (
                             SELECT casttarget FROM pg_catalog.pg_cast
                             WHERE castsource = member.oid AND castmethod = 'b' AND castcontext = 'i'))) AS is_sortable,
                   t.typlen = -1 AS is_variable_length,
                   coalesce((SELECT pg_catalog.max(CASE WHEN n_distinct < 0 THEN -n_distinct * size.tuples ELSE n_distinct END)
                             FROM pg_catalog.pg_stats s
                             WHERE (s.schemaname, s.tablename, s.attname) = (n.nspname, c.relname, a.attname)), 0)::bigint
                     AS distinct_count
            FROM pg_catalog.pg_class c
            JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
            -- PostgreSQL 13 does not count the rows of a partitioned table.
            JOIN LATERAL (SELECT greatest(c.reltuples, pg_catalog.sum(part.reltuples)) AS tuples
                          FROM pg_catalog.pg_inherits JOIN pg_catalog.pg_class part ON part.oid = inhrelid
                          WHERE inhparent = c.oid) size ON true
            JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
            JOIN LATERAL (WITH RECURSIVE bases AS (
                              SELECT * FROM pg_catalog.pg_type WHERE oid = a.atttypid
                              UNION ALL
                              SELECT base.* FROM bases JOIN pg_catalog.pg_type base ON base.oid = bases.typbasetype)
                          TABLE bases) t ON t.typtype <> 'd'
            JOIN pg_catalog.pg_type member ON member.oid = CASE t.typcategory WHEN 'A' THEN t.typelem ELSE t.oid END
            WHERE c.oid = pg_catalog.to_regclass($1) AND c.relkind IN ('r', 'p', 'm', 'v')
              AND n.nspname NOT IN ('pg_catalog', 'information_schema')
            ORDER BY a.attnum""";

    /**
     * @param name schema-qualified and quoted
     * @param viewDefinition null unless the relation is a view
     * @param leadingIndexKeys the access method, first key and any non-default operator class of each index, such as
     *     {@code btree name text_pattern_ops}
     * @param rootName the name of the partition root, or {@code name} if the table is not a partition
     */
    record Table(
            String name,
            @Nullable String viewDefinition,
            List<String> leadingIndexKeys,
            String rootName,
            boolean partitioned,
            List<Column> columns) {}

    /**
     * @param supportsBtree whether the type is sortable and no sampled value exceeds the B-tree key size limit
     * @param distinctCount the number of distinct values according to pg_stats, or 0 if unknown
     */
    record Column(String name, Kind kind, boolean supportsBtree, long distinctCount) {}

    /** Column categories that determine the applicable access methods and operator classes. */
    enum Kind {
        TEXT,
        PADDED_TEXT,
        ARRAY,
        /** jsonb and tsvector, whose contents GIN indexes. */
        DOCUMENT,
        /** A virtual generated column, which cannot be indexed. */
        VIRTUAL,
        OTHER
    }

    private final ExplainRunner explainRunner;
    private final Map<String, ResolvedRelation> relationsByName = new HashMap<>();
    private final Map<Long, Table> tablesByOid = new HashMap<>();

    TableStatsLoader(ExplainRunner explainRunner) {
        this.explainRunner = explainRunner;
    }

    /** Never empty: a missing relation is left for PostgreSQL to report, and one that cannot be indexed is not loaded. */
    @Override
    public Optional<ResolvedRelation> findRelation(QualifiedName name) {
        return Optional.of(relationsByName.computeIfAbsent(name.toString(), _ -> loadRelation(name)));
    }

    @Override
    public boolean matchesSchema(QualifiedName relationName, String schema) {
        String qualifier = relationName.getQualifier().getLastPart();
        return schema.equals(qualifier)
                || schema.equals(UNKNOWN_SCHEMA)
                || (qualifier.equals("pg_temp") && Relation.isTemporary(schema));
    }

    /** PostgreSQL validates the query, and also reads {@code t.f} as {@code f(t)}, so every unlisted name is accepted. */
    @Override
    public boolean isSystemColumn(String name) {
        return true;
    }

    /** Empty for a relation that cannot be indexed, such as a system catalog or a foreign table. */
    Optional<Table> findTable(ResolvedRelation relation) {
        return Optional.ofNullable(tablesByOid.get(relation.oid()));
    }

    private ResolvedRelation loadRelation(QualifiedName name) {
        List<Row> rows = explainRunner.queryRows(SqlStatement.of(DESCRIBE_TABLE_SQL, name.toString()));
        if (rows.isEmpty()) {
            String schema = name.isQualified() ? name.getQualifier().getLastPart() : UNKNOWN_SCHEMA;
            return ResolvedRelation.ofUnknownColumns(schema, name.getLastPart());
        }
        long oid = rows.getFirst().getLong("oid");
        Table table = tablesByOid.computeIfAbsent(oid, _ -> createTable(rows));
        return ResolvedRelation.of(
                oid,
                rows.getFirst().getString("schema_name"),
                name.getLastPart(),
                table.columns().stream().map(Column::name).toList());
    }

    private Table createTable(List<Row> rows) {
        Row tableRow = rows.getFirst();
        List<String> toastableColumns = rows.stream()
                .filter(row -> tableRow.getBoolean("may_have_toasted_values")
                        && row.getBoolean("is_variable_length")
                        && !row.getString("kind").equals(Kind.VIRTUAL.name()))
                .map(row -> row.getString("column_name"))
                .toList();
        List<String> oversizedColumns = toastableColumns.isEmpty()
                ? List.of()
                : findOversizedColumns(tableRow.getString("table_name"), toastableColumns);
        List<Column> columns = rows.stream()
                .map(row -> new Column(
                        row.getString("column_name"),
                        Kind.valueOf(row.getString("kind")),
                        row.getBoolean("is_sortable") && !oversizedColumns.contains(row.getString("column_name")),
                        row.getLong("distinct_count")))
                .toList();
        return new Table(
                tableRow.getString("table_name"),
                tableRow.getStringOrNull("view_definition"),
                tableRow.getStringList("leading_index_keys"),
                tableRow.getString("root_name"),
                tableRow.getBoolean("is_partitioned"),
                columns);
    }

    /** Samples the table, because pg_stats has only average widths and counts a TOASTed value as its pointer. */
    private List<String> findOversizedColumns(String tableName, List<String> columns) {
        String sizeChecks = columns.stream()
                .map(column -> "pg_catalog.pg_column_size(%s) > %d"
                        .formatted(SqlQuoting.quoteIdentifier(column), MAX_BTREE_KEY_BYTES))
                .collect(Collectors.joining(", "));
        String probeSql = "SELECT DISTINCT pg_catalog.unnest(pg_catalog.array_positions(long, true)) AS column_number"
                + " FROM (SELECT ARRAY[%s] FROM %s LIMIT %d) postern_own (long)"
                        .formatted(sizeChecks, tableName, SAMPLE_ROW_COUNT);
        try {
            return explainRunner.readTableRows(SqlStatement.of(probeSql)).stream()
                    .map(row -> columns.get(row.getInt("column_number") - 1))
                    .toList();
        } catch (ProblemException e) {
            return List.of();
        }
    }
}
