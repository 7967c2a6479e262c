package dev.postern.catalog.loader;

import dev.postern.catalog.FunctionCatalog;
import dev.postern.catalog.FunctionCatalog.DataType;
import dev.postern.catalog.FunctionCatalog.OperatorDefinition;
import dev.postern.catalog.FunctionCatalog.Overload;
import dev.postern.catalog.FunctionCatalog.TypedName;
import dev.postern.db.CatalogReader;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.util.concurrent.CancellationToken;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Loads a {@link FunctionCatalog} in one round trip. */
public final class FunctionCatalogLoader {
    private static final SqlStatement SESSION = SqlStatement.of(
            "SELECT pg_catalog.current_database() AS database, pg_catalog.current_schemas(true) AS search_path");

    private static final SqlStatement SHADOWED = SqlStatement.of("""
            SELECT n.nspname, c.relname
            FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid OPERATOR(pg_catalog.=) c.relnamespace
            WHERE n.nspname OPERATOR(pg_catalog.=) ANY (pg_catalog.current_schemas(false))
              AND NOT pg_catalog.pg_table_is_visible(c.oid)""");

    /** Prevents user-defined objects from shadowing built-in objects in the subsequent statements. */
    private static final SqlStatement SET_SEARCH_PATH = SqlStatement.of("SET LOCAL search_path = pg_catalog, pg_temp");

    private static final SqlStatement COLLATIONS =
            SqlStatement.of("SELECT collname FROM pg_collation WHERE collnamespace = 'pg_catalog'::regnamespace");

    private static final SqlStatement ROUTINES = SqlStatement.of("""
            SELECT n.nspname, p.proname, e.objid IS NOT NULL AS is_from_extension,
                   string_to_array(p.proargtypes::text, ' ') AS input_types, p.pronargdefaults,
                   p.provariadic <> 0 AS is_variadic, p.prorettype, p.proargmodes, p.proargnames, p.proallargtypes
            FROM pg_proc p
            JOIN pg_namespace n ON n.oid = p.pronamespace
            LEFT JOIN pg_depend e ON e.classid = 'pg_proc'::regclass AND e.objid = p.oid AND e.deptype = 'e'
            WHERE p.prokind <> 'p' AND NOT 'internal'::regtype = ANY (p.proargtypes)""");

    private static final SqlStatement OPERATORS = SqlStatement.of("""
            SELECT n.nspname, o.oprname, e.objid IS NOT NULL AS is_from_extension,
                   array_remove(ARRAY[o.oprleft, o.oprright], 0::oid) AS operand_types, pn.nspname AS function_schema, p.proname
            FROM pg_operator o
            JOIN pg_namespace n ON n.oid = o.oprnamespace
            JOIN pg_proc p ON p.oid = o.oprcode
            JOIN pg_namespace pn ON pn.oid = p.pronamespace
            LEFT JOIN pg_depend e ON e.classid = 'pg_operator'::regclass AND e.objid = o.oid AND e.deptype = 'e'""");

    /** Every table has a row type and an array type. They are loaded only if a column, function or domain uses them. */
    private static final SqlStatement TYPES = SqlStatement.of("""
            WITH unused AS (
              SELECT t.oid, t.typarray FROM pg_type t JOIN pg_class c ON c.oid = t.typrelid WHERE c.relkind <> 'c'
              EXCEPT
              SELECT t.oid, t.typarray
              FROM (SELECT atttypid FROM pg_attribute WHERE attnum > 0
                    UNION SELECT prorettype FROM pg_proc UNION SELECT typbasetype FROM pg_type) used (oid)
              JOIN pg_type u ON u.oid = used.oid
              JOIN pg_type t ON t.oid = CASE WHEN u.typelem = 0 THEN u.oid ELSE u.typelem END),
            retained AS (SELECT oid FROM pg_type EXCEPT SELECT unnest(ARRAY[oid, typarray]) FROM unused)
            SELECT t.oid, n.nspname, t.typname,
                   CASE WHEN t.typtype = 'd' THEN 'DOMAIN' WHEN t.typtype = 'p' THEN 'PSEUDO'
                        WHEN t.typelem <> 0 AND t.typlen < 0 THEN 'ARRAY' WHEN c.relkind = 'c' THEN 'COMPOSITE'
                        WHEN t.typtype = 'c' THEN 'ROW' ELSE 'SCALAR' END AS kind,
                   CASE WHEN t.typtype = 'd' THEN t.typbasetype WHEN t.typlen < 0 THEN t.typelem ELSE 0::oid END
                     AS inner_type,
                   t.typtype IN ('e', 'r', 'm') OR t.oid = 'varchar'::regtype OR t.oid IN (
                     SELECT opcintype FROM pg_opclass o JOIN pg_am a ON a.oid = o.opcmethod
                     WHERE o.opcdefault AND a.amname = 'btree') AS is_groupable,
                   fields.names AS field_names, fields.types AS field_types
            FROM retained
            JOIN pg_type t USING (oid)
            JOIN pg_namespace n ON n.oid = t.typnamespace
            LEFT JOIN pg_class c ON c.oid = t.typrelid
            CROSS JOIN LATERAL (
              SELECT array_agg(attname ORDER BY attnum), array_agg(atttypid ORDER BY attnum)
              FROM (SELECT attname, atttypid, attnum FROM pg_attribute
                    WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped
                    UNION ALL SELECT 'bound', rngsubtype, 1::int2 FROM pg_range r
                    WHERE t.typtype IN ('r', 'm')
                      AND t.oid IN (rngtypid, (to_jsonb(r) ->> 'rngmultitypid')::oid)) part) fields (names, types)""");

    private static final Set<String> OUTPUT_MODES = Set.of("o", "b", "t");

    private FunctionCatalogLoader() {}

    public static FunctionCatalog load(Database database, TransactionContext context, CancellationToken cancellation) {
        List<QueryResult> results = CatalogReader.readResults(
                database,
                context,
                List.of(SESSION, SHADOWED, SET_SEARCH_PATH, COLLATIONS, ROUTINES, OPERATORS, TYPES),
                cancellation);
        Row session = results.getFirst().rows().getFirst();
        return new FunctionCatalog(
                session.getString("database"),
                session.getStringList("search_path"),
                results.get(1).rows().stream()
                        .map(row -> List.of(row.getString("nspname"), row.getString("relname")))
                        .collect(Collectors.toSet()),
                results.get(3).rows().stream()
                        .map(row -> row.getString("collname"))
                        .collect(Collectors.toSet()),
                results.get(4).rows().stream()
                        .map(FunctionCatalogLoader::readOverload)
                        .toList(),
                results.get(5).rows().stream()
                        .map(FunctionCatalogLoader::readOperator)
                        .toList(),
                results.get(6).rows().stream()
                        .map(FunctionCatalogLoader::readDataType)
                        .toList());
    }

    private static Overload readOverload(Row row) {
        List<String> modes = row.getStringList("proargmodes");
        List<TypedName> arguments =
                zipNamesAndTypes(row.getStringList("proargnames"), CatalogRows.getLongList(row, "proallargtypes"));
        List<TypedName> results = IntStream.range(0, modes.size())
                .filter(i -> OUTPUT_MODES.contains(modes.get(i)))
                .mapToObj(arguments::get)
                .toList();
        return new Overload(
                row.getString("nspname"),
                row.getString("proname"),
                row.getBoolean("is_from_extension"),
                CatalogRows.getLongList(row, "input_types"),
                row.getInt("pronargdefaults"),
                row.getBoolean("is_variadic"),
                row.getLong("prorettype"),
                results);
    }

    private static OperatorDefinition readOperator(Row row) {
        return new OperatorDefinition(
                row.getString("nspname"),
                row.getString("oprname"),
                row.getBoolean("is_from_extension"),
                CatalogRows.getLongList(row, "operand_types"),
                row.getString("function_schema"),
                row.getString("proname"));
    }

    private static DataType readDataType(Row row) {
        return new DataType(
                row.getLong("oid"),
                row.getString("nspname"),
                row.getString("typname"),
                DataType.Kind.valueOf(row.getString("kind")),
                row.getLong("inner_type"),
                row.getBoolean("is_groupable"),
                zipNamesAndTypes(row.getStringList("field_names"), CatalogRows.getLongList(row, "field_types")));
    }

    /** An unnamed argument has the empty string as its name. */
    private static List<TypedName> zipNamesAndTypes(List<String> names, List<Long> types) {
        return IntStream.range(0, types.size())
                .mapToObj(i -> new TypedName(i < names.size() ? names.get(i) : "", types.get(i)))
                .toList();
    }
}
