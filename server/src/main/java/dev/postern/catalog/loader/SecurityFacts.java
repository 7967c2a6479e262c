package dev.postern.catalog.loader;

import dev.postern.db.CatalogReader;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.util.concurrent.CancellationToken;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The rows from which a security catalog is built. One statement reads them, so they are consistent. */
final class SecurityFacts {
    /**
     * Each row has a kind, an object OID, named attributes and two lists. A view's query tree is scanned as text
     * because pg_depend omits whole-row references and built-in objects. Target entries are split on spaces, because a
     * regular expression with capture groups is several times slower.
     */
    private static final SqlStatement CATALOG_QUERY = SqlStatement.of("""
            WITH RECURSIVE domain (oid, base) AS (
              SELECT t.oid, b.oid FROM pg_type t JOIN pg_type b ON b.oid = t.typbasetype WHERE b.typtype <> 'd'
              UNION ALL SELECT t.oid, d.base FROM pg_type t JOIN domain d ON d.oid = t.typbasetype),
            relation AS (
              SELECT c.*, n.nspname FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
              WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') AND n.nspname !~ '^(pg_|information_schema$)'),
            rule AS MATERIALIZED (
              SELECT w.oid, w.ev_class, w.ev_action::text AS tree, r.reloptions
              FROM pg_rewrite w JOIN relation r ON r.oid = w.ev_class WHERE w.ev_type = '1'),
            extension AS MATERIALIZED (SELECT classid, objid FROM pg_depend WHERE deptype = 'e'),
            parsed_function AS MATERIALIZED (
              SELECT p.oid FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang
              WHERE p.prosrc = '' AND p.prokind = 'f' AND l.lanname = 'sql' AND n.nspname !~ '^(pg_|information_schema$)'
                AND ('pg_proc'::regclass::oid, p.oid) NOT IN (TABLE extension))
            SELECT 'session' AS kind, 0::oid AS oid,
              ARRAY['database', current_database(), 'version', current_setting('server_version_num'),
                'login_role', session_user, 'role', current_user]::text[] AS attributes,
              NULL::text[] AS first_list, NULL::text[] AS second_list
            UNION ALL
            SELECT 'role', r.oid,
              ARRAY['name', r.rolname::text, 'is_superuser', r.rolsuper::text, 'bypasses_rls', r.rolbypassrls::text],
              ARRAY(SELECT g.rolname::text FROM pg_roles g WHERE pg_has_role(r.oid, g.oid, 'MEMBER')),
              ARRAY(SELECT g.rolname::text FROM pg_roles g WHERE pg_has_role(r.oid, g.oid, 'USAGE'))
            FROM pg_roles r
            WHERE r.rolname IN (session_user, current_user)
              OR r.oid IN (SELECT relowner FROM relation WHERE relkind = 'v')
            UNION ALL
            SELECT 'relation', r.oid,
              ARRAY['schema', r.nspname::text, 'name', r.relname::text, 'relkind', r.relkind::text,
                'owner', pg_get_userbyid(r.relowner)::text,
                'in_extension', (('pg_class'::regclass::oid, r.oid) IN (TABLE extension))::text,
                'has_rls', r.relrowsecurity::text, 'forces_rls', r.relforcerowsecurity::text],
              ARRAY(SELECT a.attname::text FROM pg_constraint k
                JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = ANY (k.conkey)
                WHERE k.conrelid = r.oid AND k.contype = 'p' AND NOT k.condeferrable ORDER BY a.attnum),
              ARRAY(SELECT inhparent::text FROM pg_inherits WHERE inhrelid = r.oid)
            FROM relation r
            UNION ALL
            SELECT 'columns', r.oid, NULL,
              ARRAY(SELECT unnest(ARRAY[attnum::text, attname::text, atttypid::text,
                  format_type(coalesce((SELECT base FROM domain WHERE oid = atttypid), atttypid), -1)])
                FROM (SELECT * FROM pg_attribute WHERE attrelid = r.oid AND attnum > 0 AND NOT attisdropped
                  ORDER BY attnum) a),
              ARRAY(SELECT unnest(ARRAY[a.attnum::text, a.attname::text, r.oid::text, m[1]])
                FROM pg_attrdef d JOIN pg_attribute a ON a.attrelid = d.adrelid AND a.attnum = d.adnum,
                  regexp_matches(d.adbin::text, ':varattno (\\d+)', 'g') m
                WHERE d.adrelid = r.oid AND a.attgenerated <> '')
            FROM relation r
            UNION ALL
            SELECT 'policy', p.polrelid,
              ARRAY['name', p.polname::text, 'is_permissive', p.polpermissive::text,
                'row_version', concat_ws(':', p.tableoid, p.oid, p.xmin)],
              ARRAY(SELECT pg_get_userbyid(g)::text FROM unnest(p.polroles) g WHERE g <> 0),
              ARRAY(SELECT unnest(ARRAY[refobjid::text, refobjsubid::text]) FROM pg_depend
                WHERE classid = 'pg_policy'::regclass AND objid = p.oid AND refclassid = 'pg_class'::regclass
                  AND refobjsubid > 0 AND refobjid <> p.polrelid)
            FROM pg_policy p JOIN relation r ON r.oid = p.polrelid
            WHERE p.polcmd IN ('r', '*') AND p.polqual IS NOT NULL
            UNION ALL
            SELECT 'expression', e.oid, NULL,
              ARRAY(SELECT refobjid::text FROM pg_depend
                WHERE reads_relations AND classid = e.catalog AND objid = e.oid AND refclassid = 'pg_class'::regclass), NULL
            FROM (SELECT tableoid, oid, polqual::text LIKE '%{SUBLINK %' FROM pg_policy
                  WHERE polcmd IN ('r', '*') AND polqual IS NOT NULL
                  UNION ALL SELECT 'pg_proc'::regclass, oid, true FROM parsed_function) e (catalog, oid, reads_relations)
            UNION ALL
            SELECT 'view', w.ev_class,
              ARRAY['is_invoker', EXISTS (SELECT FROM pg_options_to_table(w.reloptions)
                  WHERE CASE option_name WHEN 'security_invoker' THEN option_value::boolean END)::text,
                'is_barrier', EXISTS (SELECT FROM pg_options_to_table(w.reloptions)
                  WHERE CASE option_name WHEN 'security_barrier' THEN option_value::boolean END)::text,
                'reads_whole_rows', (w.tree LIKE '%:varattno 0 %')::text],
              ARRAY(SELECT DISTINCT m[1] FROM regexp_matches(w.tree, ':relid (\\d+)', 'g') m
                WHERE m[1]::oid NOT IN (0, w.ev_class)),
              ARRAY(SELECT unnest(ARRAY[refobjid::text, refobjsubid::text]) FROM pg_depend
                WHERE classid = 'pg_rewrite'::regclass AND objid = w.oid AND refclassid = 'pg_class'::regclass
                  AND refobjsubid > 0 AND refobjid <> w.ev_class)
            FROM rule w
            UNION ALL
            SELECT 'uses', w.ev_class, NULL,
              ARRAY(SELECT unnest(ARRAY[n.nspname::text, p.proname::text])
                FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace
                WHERE p.oid = ANY (ARRAY(SELECT m[1]::oid
                  FROM regexp_matches(w.tree, ':(?:funcid|opfuncid|aggfnoid|winfnoid) (\\d+)', 'g') m))),
              ARRAY(SELECT unnest(ARRAY[word[2], array_to_string(word[4:cardinality(word) - 6], ' '),
                  word[cardinality(word) - 2], word[cardinality(word)]])
                FROM (SELECT string_to_array(m[1], ' ')
                  FROM regexp_matches(w.tree, ':resno \\d+ :resname (?:[^ \\\\]|\\\\.)+ :ressortgroupref \\d+ '
                      ':resorigtbl \\d+ :resorigcol \\d+|\\{QUERY :|:constraintDeps ', 'g')
                    WITH ORDINALITY AS found (m, ordinal)
                  ORDER BY sum(CASE m[1] WHEN '{QUERY :' THEN 1 WHEN ':constraintDeps ' THEN -1 ELSE 0 END)
                    OVER (ORDER BY ordinal)) result (word)
                WHERE word[4] <> '<>')
            FROM rule w
            UNION ALL
            SELECT 'routine', p.oid,
              ARRAY['schema', n.nspname::text, 'name', p.proname::text, 'is_definer', p.prosecdef::text,
                'required_count', (p.pronargs - p.pronargdefaults)::text,
                'defaults', coalesce(pg_get_expr(p.proargdefaults, 0), ''),
                'body', CASE WHEN ('pg_proc'::regclass::oid, p.oid) IN (TABLE extension) THEN ''
                  WHEN p.prokind = 'a' THEN (SELECT concat('SELECT ', string_agg(f::text || '()', ', '))
                    FROM pg_aggregate, unnest(ARRAY[aggtransfn, aggfinalfn, aggcombinefn, aggmtransfn, aggminvtransfn,
                      aggmfinalfn]) f WHERE aggfnoid = p.oid AND f <> 0)
                  WHEN l.lanname IN ('c', 'internal') THEN ''
                  ELSE p.prosrc END,
                'language', CASE p.prokind WHEN 'a' THEN 'sql' ELSE l.lanname::text END,
                'row_version',
                CASE WHEN p.oid IN (TABLE parsed_function) THEN concat_ws(':', p.tableoid, p.oid, p.xmin) ELSE '' END],
              ARRAY(SELECT lower(split_part(setting, '=', 1)) FROM unnest(p.proconfig) setting), NULL
            FROM pg_proc p JOIN pg_namespace n ON n.oid = p.pronamespace JOIN pg_language l ON l.oid = p.prolang
            WHERE n.nspname !~ '^(pg_|information_schema$)' AND p.prokind IN ('f', 'a')
            """);

    /** @param attributes alternating names and values */
    record Fact(long oid, List<String> attributes, List<String> firstList, List<String> secondList) {
        String getString(String name) {
            for (int index = 0; index < attributes.size(); index += 2) {
                if (attributes.get(index).equals(name)) {
                    return attributes.get(index + 1);
                }
            }
            throw new IllegalArgumentException("no attribute named " + name);
        }

        boolean getBoolean(String name) {
            return Boolean.parseBoolean(getString(name));
        }
    }

    private final Map<String, Map<Long, List<Fact>>> factsByKindAndOid = new HashMap<>();

    private SecurityFacts(List<Row> rows) {
        for (Row row : rows) {
            var fact = new Fact(
                    row.getLong("oid"),
                    row.getStringList("attributes"),
                    row.getStringList("first_list"),
                    row.getStringList("second_list"));
            factsByKindAndOid
                    .computeIfAbsent(row.getString("kind"), _ -> new LinkedHashMap<>())
                    .computeIfAbsent(fact.oid(), _ -> new ArrayList<>())
                    .add(fact);
        }
    }

    static SecurityFacts load(Database database, TransactionContext context, CancellationToken cancellation) {
        return new SecurityFacts(CatalogReader.readRows(database, context, CATALOG_QUERY, cancellation));
    }

    List<Fact> listFacts(String kind) {
        return factsByKindAndOid.getOrDefault(kind, Map.of()).values().stream()
                .flatMap(List::stream)
                .toList();
    }

    List<Fact> findFacts(String kind, long oid) {
        return factsByKindAndOid.getOrDefault(kind, Map.of()).getOrDefault(oid, List.of());
    }
}
