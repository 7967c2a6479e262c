package dev.postern.db;

import dev.postern.db.value.ArrayLiteral;
import dev.postern.db.value.PgType;
import dev.postern.db.value.PgType.Kind;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Caches the types of one database by OID. Common built-in types are predefined; others are queried on first use. */
final class TypeCache {
    private static final String TYPE_QUERY = """
            WITH RECURSIVE required_types(oid) AS (
              SELECT pg_catalog.unnest($1::pg_catalog.oid[])
              UNION
              SELECT part FROM required_types JOIN pg_catalog.pg_type t USING (oid),
                pg_catalog.unnest(ARRAY[t.typelem, t.typbasetype]) part
            )
            SELECT oid, pg_catalog.format_type(oid, NULL) AS name, typbasetype, typelem, typdelim,
                   typoutput IN ('pg_catalog.array_out'::regproc, 'pg_catalog.anyarray_out'::regproc) AS is_array
            FROM required_types JOIN pg_catalog.pg_type USING (oid)""";

    private final Map<Integer, PgType> builtInTypes = new HashMap<>();

    /** By role and search path, which determine whether a type's name is qualified. */
    private final Map<List<@Nullable String>, Map<Integer, PgType>> cachedTypes = new ConcurrentHashMap<>();

    TypeCache() {
        registerBuiltIn(16, 1000, "boolean", Kind.BOOLEAN);
        registerBuiltIn(PgType.BYTEA_OID, 1001, "bytea", Kind.TEXT);
        registerBuiltIn(18, 1002, "\"char\"", Kind.TEXT);
        registerBuiltIn(19, 1003, "name", Kind.TEXT);
        registerBuiltIn(20, 1016, "bigint", Kind.TEXT);
        registerBuiltIn(21, 1005, "smallint", Kind.INTEGER);
        registerBuiltIn(23, 1007, "integer", Kind.INTEGER);
        registerBuiltIn(PgType.TEXT_OID, 1009, "text", Kind.TEXT);
        registerBuiltIn(26, 1028, "oid", Kind.INTEGER);
        registerBuiltIn(114, 199, "json", Kind.JSON);
        registerBuiltIn(700, 1021, "real", Kind.FLOAT);
        registerBuiltIn(701, 1022, "double precision", Kind.FLOAT);
        registerBuiltIn(869, 1041, "inet", Kind.TEXT);
        registerBuiltIn(1042, 1014, "character", Kind.TEXT);
        registerBuiltIn(1043, 1015, "character varying", Kind.TEXT);
        registerBuiltIn(1082, 1182, "date", Kind.TEXT);
        registerBuiltIn(1083, 1183, "time without time zone", Kind.TEXT);
        registerBuiltIn(1114, 1115, "timestamp without time zone", Kind.TIMESTAMP);
        registerBuiltIn(1184, 1185, "timestamp with time zone", Kind.TIMESTAMPTZ);
        registerBuiltIn(1186, 1187, "interval", Kind.INTERVAL);
        registerBuiltIn(1700, 1231, "numeric", Kind.TEXT);
        registerBuiltIn(2950, 2951, "uuid", Kind.TEXT);
        registerBuiltIn(3802, 3807, "jsonb", Kind.JSON);
        builtInTypes.put(2278, PgType.createScalar("void", Kind.TEXT));
    }

    /** A lookup in progress continues with its old cache entries. */
    void invalidate() {
        cachedTypes.clear();
    }

    /** @param queryRunner runs a query under {@code context} */
    List<PgType> getTypes(
            TransactionContext context, List<Integer> oids, Function<SqlStatement, List<Row>> queryRunner) {
        Map<Integer, PgType> knownTypes = cachedTypes.computeIfAbsent(
                Arrays.asList(context.role(), context.searchPath()), _ -> new ConcurrentHashMap<>(builtInTypes));
        var missingOids = new ArrayList<String>();
        for (int oid : oids) {
            if (!knownTypes.containsKey(oid)) {
                missingOids.add(Integer.toUnsignedString(oid));
            }
        }
        var rowsByOid = new HashMap<Integer, Row>();
        if (!missingOids.isEmpty()) {
            for (Row row : queryRunner.apply(SqlStatement.of(TYPE_QUERY, ArrayLiteral.formatLiteral(missingOids)))) {
                rowsByOid.put((int) row.getLong("oid"), row);
            }
        }
        var types = new ArrayList<PgType>(oids.size());
        for (int oid : oids) {
            types.add(resolveType(oid, rowsByOid, knownTypes));
        }
        return types;
    }

    private static PgType resolveType(int oid, Map<Integer, Row> rowsByOid, Map<Integer, PgType> knownTypes) {
        PgType type = knownTypes.get(oid);
        Row row = rowsByOid.get(oid);
        if (type != null || row == null) {
            return type == null ? PgType.UNKNOWN : type;
        }
        char delimiter = row.getString("typdelim").charAt(0);
        if (row.getLong("typbasetype") != 0) {
            PgType baseType = resolveType((int) row.getLong("typbasetype"), rowsByOid, knownTypes);
            type = new PgType(row.getString("name"), baseType.kind(), baseType.elementType(), delimiter);
        } else if (row.getBoolean("is_array")) {
            type = new PgType(
                    row.getString("name"),
                    Kind.ARRAY,
                    resolveType((int) row.getLong("typelem"), rowsByOid, knownTypes),
                    delimiter);
        } else {
            type = new PgType(row.getString("name"), Kind.TEXT, null, delimiter);
        }
        knownTypes.put(oid, type);
        return type;
    }

    private void registerBuiltIn(int oid, int arrayOid, String name, Kind kind) {
        PgType scalarType = PgType.createScalar(name, kind);
        builtInTypes.put(oid, scalarType);
        builtInTypes.put(arrayOid, new PgType(name.concat("[]"), Kind.ARRAY, scalarType, ','));
    }
}
