package dev.postern.catalog.loader;

import dev.postern.catalog.Relation;
import dev.postern.catalog.RelationDdl;
import dev.postern.catalog.RelationDdl.ColumnValueSource;
import dev.postern.catalog.RelationDdl.NamedDdl;
import dev.postern.db.CatalogReader;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.util.concurrent.CancellationToken;
import java.util.HashMap;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/** Loads the {@link RelationDdl} of one relation. */
public final class RelationDdlLoader {
    private static final String RELATION = """
            SELECT CASE WHEN relkind IN ('v', 'm') THEN pg_catalog.pg_get_viewdef(oid, true) END AS view_query,
              pg_catalog.pg_get_partkeydef(oid) AS partition_key, pg_catalog.pg_get_expr(relpartbound, 0) AS partition_bounds,
              ARRAY(SELECT inhparent::pg_catalog.regclass FROM pg_catalog.pg_inherits WHERE inhrelid = c.oid ORDER BY inhseqno)
                AS parents,
              CASE WHEN relkind NOT IN ('r', 'p') THEN NULL WHEN NOT relrowsecurity THEN 'off'
                WHEN relforcerowsecurity THEN 'forced' ELSE 'on' END AS row_security
            FROM pg_catalog.pg_class c WHERE oid = $1""";

    private static final String VALUE_SOURCES = """
            SELECT attname, CASE WHEN attgenerated = '' THEN pg_catalog.pg_get_expr(adbin, adrelid) END AS default_expression,
              CASE attidentity WHEN 'a' THEN 'always' WHEN 'd' THEN 'by default' END AS identity,
              CASE WHEN attgenerated <> '' THEN pg_catalog.pg_get_expr(adbin, adrelid, true) END AS generation_expression
            FROM pg_catalog.pg_attribute LEFT JOIN pg_catalog.pg_attrdef ON adrelid = attrelid AND adnum = attnum
            WHERE attrelid = $1 AND attnum > 0 AND NOT attisdropped""";

    private static final String CONSTRAINTS = """
            SELECT conname AS name, pg_catalog.pg_get_constraintdef(oid, true) AS ddl FROM pg_catalog.pg_constraint
            WHERE conrelid = $1 AND contype IN ('p', 'u', 'c', 'x') ORDER BY contype <> 'p', conname""";

    /** Strips the definition up to the first unquoted USING. A quoted index or table name can contain that word. */
    private static final String INDEXES = """
            SELECT relname AS name, pg_catalog.concat(CASE WHEN indisunique THEN 'UNIQUE ' END,
              pg_catalog.regexp_replace(pg_catalog.pg_get_indexdef(indexrelid, 0, true), '^([^"]|"[^"]*")*? USING ', ''),
              CASE WHEN NOT indisvalid THEN ' INVALID' END) AS ddl
            FROM pg_catalog.pg_index JOIN pg_catalog.pg_class c ON c.oid = indexrelid
            WHERE indrelid = $1 ORDER BY NOT indisprimary, relname""";

    private static final String POLICIES = """
            SELECT polname AS name, pg_catalog.concat_ws(' ', CASE WHEN NOT polpermissive THEN 'AS RESTRICTIVE' END,
              CASE polcmd WHEN 'r' THEN 'FOR SELECT' WHEN 'a' THEN 'FOR INSERT' WHEN 'w' THEN 'FOR UPDATE'
                WHEN 'd' THEN 'FOR DELETE' END,
              CASE WHEN polroles <> '{0}' THEN 'TO ' || pg_catalog.array_to_string(polroles::pg_catalog.regrole[], ', ') END,
              'USING (' || pg_catalog.pg_get_expr(polqual, polrelid, true) || ')',
              'WITH CHECK (' || pg_catalog.pg_get_expr(polwithcheck, polrelid, true) || ')') AS ddl
            FROM pg_catalog.pg_policy WHERE polrelid = $1 ORDER BY polname""";

    private static final String PARTITIONS = """
            SELECT c.oid::pg_catalog.regclass AS name, pg_catalog.pg_get_expr(relpartbound, 0) AS ddl
            FROM pg_catalog.pg_inherits JOIN pg_catalog.pg_class c ON c.oid = inhrelid
            WHERE inhparent = $1 AND relispartition ORDER BY relname""";

    /** Runs last, because the other statements return partial results for a relation that is being dropped. */
    private static final String EXISTS = "SELECT FROM pg_catalog.pg_class WHERE oid = $1";

    private RelationDdlLoader() {}

    /** Loads the DDL in one round trip, which may wait for a lock on {@code relation}. Empty if it was dropped. */
    public static Optional<RelationDdl> load(
            Database database, TransactionContext context, Relation relation, CancellationToken cancellation) {
        List<SqlStatement> statements = Stream.of(
                        RELATION, VALUE_SOURCES, CONSTRAINTS, INDEXES, POLICIES, PARTITIONS, EXISTS)
                .map(sql -> SqlStatement.of(sql, Long.toString(relation.oid())))
                .toList();
        List<QueryResult> results = CatalogReader.readResults(database, context, statements, cancellation);
        if (results.getLast().rows().isEmpty()) {
            return Optional.empty();
        }
        Row relationRow = results.getFirst().rows().getFirst();
        var valueSources = new HashMap<String, ColumnValueSource>();
        for (Row row : results.get(1).rows()) {
            valueSources.put(
                    row.getString("attname"),
                    new ColumnValueSource(
                            row.getStringOrNull("default_expression"),
                            row.getStringOrNull("identity"),
                            row.getStringOrNull("generation_expression")));
        }
        return Optional.of(new RelationDdl(
                relationRow.getStringOrNull("view_query"),
                relationRow.getStringOrNull("partition_key"),
                relationRow.getStringOrNull("partition_bounds"),
                relationRow.getStringList("parents"),
                relationRow.getStringOrNull("row_security"),
                valueSources,
                readNamedDdls(results.get(2)),
                readNamedDdls(results.get(3)),
                readNamedDdls(results.get(4)),
                readNamedDdls(results.get(5))));
    }

    private static List<NamedDdl> readNamedDdls(QueryResult result) {
        return result.rows().stream()
                .filter(row -> !row.isNull("ddl"))
                .map(row -> new NamedDdl(row.getString("name"), row.getString("ddl")))
                .toList();
    }
}
