package dev.postern.catalog.loader;

import dev.postern.catalog.Attribute;
import dev.postern.catalog.Catalog;
import dev.postern.catalog.CatalogScope;
import dev.postern.catalog.CatalogScope.Depth;
import dev.postern.catalog.ForeignKey;
import dev.postern.catalog.Relation;
import dev.postern.catalog.Relation.Access;
import dev.postern.catalog.Routine;
import dev.postern.db.CatalogReader;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.db.value.ArrayLiteral;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.util.concurrent.CancellationToken;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Loads a {@link Catalog} from the system catalogs. Each statement has its own transaction snapshot, so a relation in
 * one result may be missing from the next.
 */
public final class CatalogLoader {
    private static final String SCHEMAS = """
            SELECT pg_catalog.current_schemas(true) AS search_path, ARRAY(
              SELECT nspname FROM pg_catalog.pg_namespace
              WHERE pg_catalog.has_schema_privilege(oid, 'USAGE, CREATE')
                AND (nspname !~ '^pg_(toast_)?temp_' OR oid = pg_catalog.pg_my_temp_schema())
              ORDER BY nspname) AS schemas""";

    private static final String IN_SCOPE_CTE = """
            WITH c AS NOT MATERIALIZED (
              SELECT c.*, n.nspname
              FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
              WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
                AND (c.relpersistence <> 't' OR n.oid = pg_catalog.pg_my_temp_schema())
                AND ($1::pg_catalog.name IS NULL OR n.nspname = $1
                  OR $1 = 'pg_temp' AND n.oid = pg_catalog.pg_my_temp_schema()
                  OR $1 = '' AND n.nspname = ANY (pg_catalog.current_schemas(false)))
                AND ($2::pg_catalog.name[] IS NULL OR c.relname = ANY ($2)))
            """;

    /** Before PostgreSQL 14, only {@code relpages = 0} and {@code reltuples = 0} indicate an unanalyzed table. */
    private static final String RELATIONS = IN_SCOPE_CTE + """
            SELECT c.oid, nspname, relname, relkind, relispartition,
              ARRAY(SELECT inhparent FROM pg_catalog.pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno) AS parent_oids,
              CASE WHEN relhassubclass THEN
                ARRAY(SELECT inhrelid FROM pg_catalog.pg_inherits WHERE inhparent = c.oid) END AS child_oids,
              d.description,
              CASE WHEN relkind = 'p' THEN (
                  WITH RECURSIVE part(oid) AS (
                    SELECT c.oid UNION ALL SELECT inhrelid FROM pg_catalog.pg_inherits, part WHERE inhparent = part.oid)
                  SELECT pg_catalog.sum((SELECT p.reltuples::pg_catalog.int8 FROM pg_catalog.pg_class p
                    WHERE p.oid = part.oid AND p.relkind <> 'p' AND p.reltuples > 0)) FROM part)
                WHEN reltuples > 0 OR (reltuples = 0 AND relpages > 0) THEN reltuples::pg_catalog.int8 END AS estimated_rows,
              CASE WHEN pg_catalog.has_schema_privilege(relnamespace, 'USAGE')
                  AND pg_catalog.has_any_column_privilege(c.oid, 'SELECT') THEN 'READ'
                WHEN pg_catalog.pg_has_role(relowner, 'USAGE')
                  OR pg_catalog.has_table_privilege(c.oid, 'DELETE, TRUNCATE, TRIGGER')
                  OR pg_catalog.has_any_column_privilege(c.oid, 'SELECT, INSERT, UPDATE, REFERENCES') THEN 'OTHER'
                ELSE 'NONE' END AS access
            FROM c LEFT JOIN pg_catalog.pg_description d
              ON d.objoid = c.oid AND d.classoid = 'pg_catalog.pg_class'::pg_catalog.regclass::pg_catalog.oid
                AND d.objsubid = 0
            ORDER BY nspname, relname""";

    /** Domains and arrays can be nested, so NOT NULL and enum labels are resolved recursively. */
    private static final String COLUMNS = IN_SCOPE_CTE + """
            SELECT attrelid, attnum, attname,
              attnotnull OR t.typnotnull OR base.typtype = 'd' AND (
                WITH RECURSIVE base_types(oid, required) AS (
                  SELECT base.oid, false
                  UNION ALL SELECT typbasetype, typnotnull FROM base_types JOIN pg_catalog.pg_type USING (oid))
                SELECT pg_catalog.bool_or(required) FROM base_types) AS is_not_null,
              attgenerated <> '' AS is_generated, d.description,
              pg_catalog.has_table_privilege(c.oid, 'SELECT')
                OR (attacl IS NOT NULL AND pg_catalog.has_column_privilege(c.oid, attnum, 'SELECT')) AS is_readable,
              atttypid, pg_catalog.format_type(atttypid, atttypmod) AS type_name,
              CASE WHEN base.typelem <> 0 AND base.typlen = -1 THEN 'ARRAY'
                WHEN base.typnamespace = 'pg_catalog'::pg_catalog.regnamespace::pg_catalog.oid
                  THEN pg_catalog.format_type(base.oid, NULL)
                ELSE 'USER-DEFINED' END AS type_family,
              CASE WHEN base.typcategory IN ('E', 'A') THEN ARRAY(
                WITH RECURSIVE base_types(oid) AS (
                  SELECT base.oid
                  UNION ALL SELECT (SELECT CASE typtype WHEN 'd' THEN typbasetype ELSE typelem END
                    FROM pg_catalog.pg_type WHERE oid = base_types.oid) FROM base_types WHERE oid <> 0)
                SELECT enumlabel FROM pg_catalog.pg_enum
                WHERE enumtypid = ANY (ARRAY(TABLE base_types)) ORDER BY enumsortorder) END AS enum_labels,
              CASE WHEN base.typcategory = 'A' THEN (SELECT typrelid FROM pg_catalog.pg_type WHERE oid = base.typelem)
                ELSE base.typrelid END AS row_type_relation_oid
            FROM c JOIN pg_catalog.pg_attribute ON attrelid = c.oid AND attnum > 0 AND NOT attisdropped
              JOIN pg_catalog.pg_type t ON t.oid = atttypid
              JOIN pg_catalog.pg_type base ON base.oid = CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END
              LEFT JOIN pg_catalog.pg_description d
                ON d.objoid = attrelid AND d.classoid = 'pg_catalog.pg_class'::pg_catalog.regclass::pg_catalog.oid
                  AND d.objsubid = attnum""";

    private static final String UNIQUE_KEYS = IN_SCOPE_CTE + """
            SELECT indrelid, indisprimary, (indkey::pg_catalog.int2[])[0:indnkeyatts - 1] AS column_numbers
            FROM c JOIN pg_catalog.pg_index ON indrelid = c.oid
            WHERE indisunique AND (indisvalid OR indisprimary) AND indpred IS NULL AND indexprs IS NULL""";

    /** Catalog columns that PostgreSQL 13 lacks are read through JSON, only for the keys that can have them set. */
    private static final String FOREIGN_KEYS = """
            WITH RECURSIVE tables AS NOT MATERIALIZED (
              SELECT c.oid, nspname, relname, relispartition
              FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace
              WHERE relkind IN ('r', 'p')),
            requested(oid) AS (
              SELECT oid FROM pg_catalog.pg_class WHERE relname = ANY ($1::pg_catalog.name[])
              UNION SELECT inhrelid FROM pg_catalog.pg_inherits JOIN requested ON inhparent = requested.oid),
            action(code, keywords) AS (VALUES ('r', 'RESTRICT'), ('c', 'CASCADE'), ('n', 'SET NULL'), ('d', 'SET DEFAULT'))
            SELECT child.oid AS child_oid, child.nspname AS child_schema, child.relname AS child_name, ARRAY(
                SELECT (SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = conrelid AND attnum = number)
                FROM pg_catalog.unnest(conkey) number) AS child_columns,
              parent.oid AS parent_oid, parent.nspname AS parent_schema, parent.relname AS parent_name, ARRAY(
                SELECT (SELECT attname FROM pg_catalog.pg_attribute WHERE attrelid = confrelid AND attnum = number)
                FROM pg_catalog.unnest(confkey) number) AS parent_columns,
              root.oid AS root_oid, root.nspname AS root_schema, root.relname AS root_name, conname,
              pg_catalog.concat_ws(' ', CASE WHEN confmatchtype = 'f' THEN 'MATCH FULL' END,
                (SELECT 'ON UPDATE ' || keywords FROM action WHERE code = confupdtype::pg_catalog.text),
                (SELECT 'ON DELETE ' || keywords FROM action WHERE code = confdeltype::pg_catalog.text),
                CASE WHEN confdeltype IN ('n', 'd') THEN (
                  SELECT '(' || pg_catalog.string_agg(pg_catalog.quote_ident(attname), ', ' ORDER BY attnum) || ')'
                  FROM pg_catalog.pg_attribute WHERE attrelid = conrelid AND attnum > 0
                    AND (SELECT pg_catalog.to_jsonb(con) -> 'confdelsetcols') @> pg_catalog.to_jsonb(attnum)) END,
                CASE WHEN condeferrable THEN 'DEFERRABLE' END, CASE WHEN condeferred THEN 'INITIALLY DEFERRED' END,
                CASE WHEN convalidated THEN NULL
                  WHEN pg_catalog.to_jsonb(con) ->> 'conenforced' = 'false' THEN 'NOT ENFORCED' ELSE 'NOT VALID' END) AS options,
              (SELECT indisexclusion FROM pg_catalog.pg_index WHERE indexrelid = conindid) AS has_period
            FROM pg_catalog.pg_constraint con
              JOIN tables child ON child.oid = conrelid
              JOIN tables parent ON parent.oid = confrelid
              LEFT JOIN tables root
                ON root.oid = CASE WHEN child.relispartition THEN pg_catalog.pg_partition_root(conrelid)::pg_catalog.oid END
            WHERE contype = 'f' AND conparentid = 0
              AND ($1::pg_catalog.name[] IS NULL OR conrelid = ANY (ARRAY(TABLE requested)) OR confrelid = ANY (ARRAY(TABLE requested)))
            ORDER BY child_schema, child_name, conkey, conname""";

    private static final String ROUTINES = """
            SELECT nspname, proname, pg_catalog.pg_get_function_identity_arguments(p.oid) AS arguments,
              pg_catalog.pg_get_function_result(p.oid) AS result_type,
              pg_catalog.obj_description(p.oid, 'pg_proc') AS description,
              EXISTS (SELECT FROM pg_catalog.pg_depend WHERE objid = p.oid AND deptype = 'e'
                AND classid = 'pg_catalog.pg_proc'::pg_catalog.regclass::pg_catalog.oid) AS is_from_extension
            FROM pg_catalog.pg_proc p JOIN pg_catalog.pg_namespace n ON n.oid = pronamespace
            WHERE nspname !~ '^(pg_|information_schema$)'
              AND pg_catalog.format_type(prorettype, NULL) NOT IN ('trigger', 'event_trigger', 'internal')
              AND 'pg_catalog.internal'::pg_catalog.regtype::pg_catalog.oid <> ALL (proargtypes)
              AND pg_catalog.has_schema_privilege(n.oid, 'USAGE')
              AND pg_catalog.has_function_privilege(p.oid, 'EXECUTE')
            ORDER BY nspname, proname, p.oid""";

    private final Map<Long, List<Attribute>> columnsByRelation = new HashMap<>();
    private final Map<Long, List<String>> primaryKeysByRelation = new HashMap<>();
    private final Map<Long, List<List<String>>> uniqueKeysByRelation = new HashMap<>();

    // Names and types repeat across tables, so they are interned to save memory.
    private final Map<String, String> internedNames = new HashMap<>();
    private final Map<String, Attribute.Type> typesByName = new HashMap<>();

    private CatalogLoader() {}

    /** Loads {@code scope} in one round trip, without waiting for table locks. */
    public static Catalog load(
            Database database, TransactionContext context, CatalogScope scope, CancellationToken cancellation) {
        String relationNames = scope.relationNames() == null ? null : ArrayLiteral.formatLiteral(scope.relationNames());
        var statements = new ArrayList<SqlStatement>();
        statements.add(SqlStatement.of(SCHEMAS));
        if (scope.includesDepth(Depth.RELATIONS)) {
            statements.add(SqlStatement.of(RELATIONS, scope.schema(), relationNames));
        }
        if (scope.includesDepth(Depth.COLUMNS_AND_KEYS)) {
            statements.add(SqlStatement.of(COLUMNS, scope.schema(), relationNames));
            statements.add(SqlStatement.of(UNIQUE_KEYS, scope.schema(), relationNames));
            statements.add(SqlStatement.of(FOREIGN_KEYS, relationNames));
        }
        if (scope.includesDepth(Depth.ROUTINES)) {
            statements.add(SqlStatement.of(ROUTINES));
        }
        return new CatalogLoader().buildCatalog(CatalogReader.readResults(database, context, statements, cancellation));
    }

    private Catalog buildCatalog(List<QueryResult> results) {
        Row schemasRow = getRows(results, 0).getFirst();
        getRows(results, 2).forEach(this::addColumn);
        columnsByRelation
                .values()
                .forEach(relationColumns -> relationColumns.sort(Comparator.comparingInt(Attribute::number)));
        getRows(results, 3).forEach(this::addUniqueKey);
        return new Catalog(
                schemasRow.getStringList("schemas"),
                schemasRow.getStringList("search_path"),
                getRows(results, 1).stream().map(this::readRelation).toList(),
                getRows(results, 4).stream().map(this::readForeignKey).toList(),
                getRows(results, 5).stream()
                        .filter(row -> !row.isNull("arguments"))
                        .map(row -> new Routine(
                                row.getString("nspname"),
                                row.getString("proname"),
                                row.getString("arguments"),
                                row.getStringOrNull("result_type"),
                                row.getStringOrNull("description"),
                                row.getBoolean("is_from_extension")))
                        .toList(),
                Set.of());
    }

    private static List<Row> getRows(List<QueryResult> results, int statementIndex) {
        return statementIndex < results.size() ? results.get(statementIndex).rows() : List.of();
    }

    private void addColumn(Row row) {
        Attribute.Type type = typesByName.computeIfAbsent(
                row.getString("type_name"),
                name -> new Attribute.Type(
                        row.getLong("atttypid"),
                        name,
                        row.getString("type_family"),
                        List.copyOf(row.getStringList("enum_labels")),
                        row.isNull("row_type_relation_oid") ? 0 : row.getLong("row_type_relation_oid")));
        columnsByRelation
                .computeIfAbsent(row.getLong("attrelid"), _ -> new ArrayList<>())
                .add(new Attribute(
                        row.getInt("attnum"),
                        internName(row.getString("attname")),
                        type,
                        row.getBoolean("is_not_null"),
                        row.getBoolean("is_generated"),
                        row.getStringOrNull("description"),
                        row.getBoolean("is_readable"),
                        false));
    }

    private void addUniqueKey(Row row) {
        long relationOid = row.getLong("indrelid");
        List<Long> columnNumbers = CatalogRows.getLongList(row, "column_numbers");
        var keyColumns = new ArrayList<String>();
        for (long columnNumber : columnNumbers) {
            for (Attribute column : columnsByRelation.getOrDefault(relationOid, List.of())) {
                if (column.number() == columnNumber) {
                    keyColumns.add(column.name());
                }
            }
        }
        if (keyColumns.size() == columnNumbers.size()) {
            uniqueKeysByRelation
                    .computeIfAbsent(relationOid, _ -> new ArrayList<>())
                    .add(List.copyOf(keyColumns));
            if (row.getBoolean("indisprimary")) {
                primaryKeysByRelation.put(relationOid, List.copyOf(keyColumns));
            }
        }
    }

    private Relation readRelation(Row row) {
        long oid = row.getLong("oid");
        return new Relation(
                oid,
                internName(row.getString("nspname")),
                row.getString("relname"),
                Relation.Kind.fromRelkind(row.getString("relkind")),
                row.getBoolean("relispartition"),
                CatalogRows.getLongList(row, "parent_oids"),
                CatalogRows.getLongList(row, "child_oids"),
                row.getStringOrNull("description"),
                row.isNull("estimated_rows") ? null : row.getLong("estimated_rows"),
                Access.valueOf(row.getString("access")),
                List.copyOf(columnsByRelation.getOrDefault(oid, List.of())),
                primaryKeysByRelation.getOrDefault(oid, List.of()),
                List.copyOf(uniqueKeysByRelation.getOrDefault(oid, List.of())));
    }

    private ForeignKey readForeignKey(Row row) {
        return new ForeignKey(
                readKeyColumns(row, "child", "child_columns"),
                readKeyColumns(row, "parent", "parent_columns"),
                row.getBoolean("has_period"),
                row.getString("conname"),
                internName(row.getString("options")),
                row.isNull("root_oid") ? null : readKeyColumns(row, "root", "child_columns"));
    }

    private ForeignKey.KeyColumns readKeyColumns(Row row, String prefix, String columnsName) {
        return new ForeignKey.KeyColumns(
                row.getLong(prefix + "_oid"),
                internName(row.getString(prefix + "_schema")),
                row.getString(prefix + "_name"),
                List.copyOf(row.getStringList(columnsName)));
    }

    private String internName(String name) {
        return internedNames.computeIfAbsent(name, newName -> newName);
    }
}
