package dev.postern.catalog.loader;

import dev.postern.catalog.RolePrivileges;
import dev.postern.catalog.RolePrivileges.Grant;
import dev.postern.catalog.RolePrivileges.Kind;
import dev.postern.db.CatalogReader;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.util.concurrent.CancellationToken;
import java.util.ArrayList;
import java.util.Locale;

/** Loads {@link RolePrivileges} in one round trip. */
public final class RolePrivilegesLoader {
    private static final SqlStatement GRANTS = SqlStatement.of("""
            WITH grantee AS (
              SELECT rolname::text AS name FROM pg_roles WHERE pg_has_role(oid, 'MEMBER') AND NOT rolsuper
              UNION ALL SELECT 'public'),
            user_schema AS (SELECT oid, nspname FROM pg_namespace WHERE nspname !~ '^(pg_|information_schema$)'),
            object AS (
              SELECT c.oid, c.relkind, format('%I.%I', nspname, relname) AS name
              FROM pg_class c JOIN user_schema s ON s.oid = c.relnamespace
              WHERE relkind IN ('r', 'p', 'v', 'm', 'f', 'S')
                AND EXISTS (SELECT FROM grantee g WHERE has_schema_privilege(g.name, s.oid, 'USAGE'))),
            grants (kind, grantee, oid, object, items) AS (
              SELECT 'read', g.name, o.oid, o.name, ARRAY(SELECT attname::text FROM pg_attribute
                WHERE attrelid = o.oid AND attnum > 0 AND NOT attisdropped
                  AND has_column_privilege(g.name, o.oid, attnum, 'SELECT') ORDER BY attnum)
              FROM grantee g, object o WHERE relkind <> 'S'
              UNION ALL
              SELECT 'write', g.name, o.oid, o.name, ARRAY(
                SELECT p FROM unnest('{INSERT,UPDATE,DELETE,TRUNCATE,TRIGGER,MAINTAIN,USAGE}'::text[]) p
                WHERE CASE WHEN relkind = 'S' THEN
                    CASE WHEN p IN ('UPDATE', 'USAGE') THEN has_sequence_privilege(g.name, o.oid, p) END
                  WHEN p IN ('INSERT', 'UPDATE') THEN has_any_column_privilege(g.name, o.oid, p)
                  WHEN p = 'MAINTAIN' AND current_setting('server_version_num')::int < 170000 THEN false
                  WHEN p <> 'USAGE' THEN has_table_privilege(g.name, o.oid, p) END)
              FROM grantee g, object o
              UNION ALL
              SELECT 'create', g.name, s.oid, format('SCHEMA %I', nspname), '{CREATE}' FROM grantee g, user_schema s
              WHERE has_schema_privilege(g.name, s.oid, 'CREATE')
              UNION ALL
              SELECT 'create', g.name, 0, format('DATABASE %I', current_database()), '{CREATE}' FROM grantee g
              WHERE has_database_privilege(g.name, current_database(), 'CREATE')
              UNION ALL
              SELECT 'power', rolname::text, 0, '', array_remove(ARRAY[
                CASE WHEN rolsuper THEN 'SUPERUSER' END, CASE WHEN rolcreaterole THEN 'CREATEROLE' END,
                CASE WHEN rolcreatedb THEN 'CREATEDB' END, CASE WHEN rolreplication THEN 'REPLICATION' END,
                CASE WHEN rolbypassrls THEN 'BYPASSRLS' END,
                CASE WHEN rolname ~ '^pg_((read|write)_server_files|execute_server_program)$' THEN 'FILES' END], NULL)
              FROM pg_roles WHERE pg_has_role(oid, 'MEMBER'))
            SELECT * FROM grants WHERE items <> '{}' ORDER BY object, grantee <> 'public', grantee = current_user, grantee
            """);

    private RolePrivilegesLoader() {}

    public static RolePrivileges load(Database database, TransactionContext context, CancellationToken cancellation) {
        var grants = new ArrayList<Grant>();
        for (Row row : CatalogReader.readRows(
                database, SecurityCatalogLoader.toSecurityContext(context), GRANTS, cancellation)) {
            Kind kind = Kind.valueOf(row.getString("kind").toUpperCase(Locale.ROOT));
            grants.add(new Grant(
                    kind,
                    row.getString("grantee"),
                    row.getLong("oid"),
                    row.getString("object"),
                    row.getStringList("items")));
        }
        return new RolePrivileges(grants);
    }
}
