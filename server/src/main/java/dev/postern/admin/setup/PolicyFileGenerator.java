package dev.postern.admin.setup;

import static java.util.stream.Collectors.joining;

import dev.postern.admin.setup.TenantPathFinder.TenantPath;
import dev.postern.catalog.Catalog;
import dev.postern.catalog.SecurityCatalog;
import dev.postern.catalog.SecurityCatalog.Kind;
import dev.postern.catalog.SecurityCatalog.SecuredColumn;
import dev.postern.catalog.SecurityCatalog.SecuredRelation;
import dev.postern.config.SettingsException;
import dev.postern.policy.Lineage;
import dev.postern.policy.MaskType;
import dev.postern.policy.NamePattern;
import dev.postern.sql.SqlQuoting;
import dev.postern.util.text.ControlCharacterEscaper;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Generates a draft policy for manual review. Omits objects that may be unsafe to expose. */
public final class PolicyFileGenerator {
    private static final List<String> TENANT_COLUMN_STEMS =
            List.of("tenant", "org", "organization", "organisation", "workspace", "company", "team", "account");

    /** An entry of a TOML list. An excluded entry is printed as a comment, with the reason in {@code note}. */
    private record DraftEntry(String entry, boolean isIncluded, String note) {}

    private final Lineage lineage;
    private final boolean isSingleTenant;
    private final @Nullable String tenantColumn;
    private final Map<SecuredRelation, TenantPath> tenantPaths;
    private final List<DraftEntry> tables = new ArrayList<>();
    private final List<DraftEntry> columns = new ArrayList<>();
    private final List<DraftEntry> masks = new ArrayList<>();

    /**
     * @param configuredColumn the tenant column; null to detect it
     * @throws SettingsException if no column can be allowed
     */
    public PolicyFileGenerator(
            SecurityCatalog securityCatalog,
            Catalog catalog,
            @Nullable String configuredColumn,
            boolean isSingleTenant) {
        this.lineage = new Lineage(securityCatalog);
        this.isSingleTenant = isSingleTenant;
        List<SecuredRelation> relations = securityCatalog.relations().values().stream()
                .filter(relation -> relation.parentOids().isEmpty() && !relation.isExtensionMember())
                .sorted(SecuredRelation.BY_NAME)
                .toList();
        List<SecuredRelation> candidateTables = relations.stream()
                .filter(relation -> relation.kind() == Kind.TABLE && !ColumnSensitivity.isInternal(relation))
                .toList();
        this.tenantColumn = isSingleTenant ? null : findTenantColumn(candidateTables, configuredColumn);
        this.tenantPaths =
                tenantColumn == null ? Map.of() : TenantPathFinder.findPaths(candidateTables, tenantColumn, catalog);
        relations.forEach(this::addRelation);
        if (getIncludedEntries(columns).isEmpty()) {
            throw new SettingsException("The database " + securityCatalog.database() + " has no table to allow.");
        }
    }

    /** Returns the draft as a map from settings file keys to values. */
    public Map<String, Object> toSettings() {
        var settings = new LinkedHashMap<String, Object>();
        if (isSingleTenant) {
            settings.put("single_tenant", true);
        } else if (tenantColumn != null) {
            settings.put("tenant_column", tenantColumn);
        }
        settings.put("allowed_tables", getIncludedEntries(tables));
        settings.put("allowed_columns", getIncludedEntries(columns));
        if (!masks.isEmpty()) {
            settings.put("masked_columns", getIncludedEntries(masks));
        }
        return settings;
    }

    public String toToml() {
        return """
                # Draft Postern policy, inferred from names and types. Review every line before use.
                # Next: apply the output of `postern --config FILE policy sql`, then run policy check and redteam.
                # Set DATABASE_URL in the environment.

                """
                + formatTenancySection()
                + formatTomlList("Only these relations are visible to the model.", "allowed_tables", tables)
                + formatTomlList(
                        "Columns are listed explicitly, so a column added later is hidden.", "allowed_columns", columns)
                + (masks.isEmpty()
                        ? ""
                        : formatTomlList(
                                "Can be selected, but not filtered. Types: redact, partial, hash (requires MASK_KEY).",
                                "masked_columns",
                                masks));
    }

    private String formatTenancySection() {
        if (isSingleTenant) {
            return "# Every caller can read every row.\nsingle_tenant = true\n";
        }
        if (tenantColumn == null) {
            return """
                    # TO DO: no tenant column was found. Run `policy init --tenant-column NAME` if there is one.
                    # If every caller may read every row, uncomment this line:
                    # single_tenant = true
                    """;
        }
        return "tenant_column = " + toTomlString(tenantColumn) + """


                # The tenant comes from app_tenant (stdio, static token) or from tenant_claim (OAuth). Set one.
                # app_tenant = "..."
                # tenant_claim = "tenant"

                # Add a table shared by all tenants to allowed_tables, allowed_columns and this list.
                # rls_exempt_tables = []
                """;
    }

    private void addRelation(SecuredRelation relation) {
        Optional<String> exclusionReason = findExclusionReason(relation);
        String origin = tenantPaths.get(relation) instanceof TenantPathFinder.ViaForeignKeys foreignKeyPath
                ? "tenant derived from " + foreignKeyPath.describeParents()
                : "";
        tables.add(new DraftEntry(relation.toSqlName(), exclusionReason.isEmpty(), exclusionReason.orElse(origin)));
        if (exclusionReason.isPresent()) {
            return;
        }
        for (SecuredColumn column : relation.columns()) {
            String entry = relation.toSqlName() + "." + SqlQuoting.quoteIdentifier(column.name());
            ColumnSensitivity sensitivity = classifyColumn(relation, column);
            boolean isSecret = sensitivity == ColumnSensitivity.SECRET;
            columns.add(new DraftEntry(entry, !isSecret, isSecret ? "probably a secret" : ""));
            if (sensitivity == ColumnSensitivity.CONTACT || sensitivity == ColumnSensitivity.PERSONAL) {
                MaskType mask = sensitivity == ColumnSensitivity.CONTACT ? MaskType.PARTIAL : MaskType.REDACT;
                masks.add(new DraftEntry(entry + ":" + mask.getConfigName(), true, ""));
            }
        }
    }

    private ColumnSensitivity classifyColumn(SecuredRelation relation, SecuredColumn column) {
        return tenantPaths.get(relation) instanceof TenantPathFinder.DirectColumn directColumn
                        && directColumn.column().equals(column)
                ? ColumnSensitivity.ORDINARY
                : ColumnSensitivity.classifyColumn(relation, column);
    }

    private Optional<String> findExclusionReason(SecuredRelation relation) {
        for (SecuredRelation source : lineage.collectSources(relation)) {
            String subject = source.equals(relation) ? "" : "reads " + source.toSqlName() + ", which ";
            Optional<String> exclusionReason = findDirectExclusionReason(source).map(subject::concat);
            if (exclusionReason.isPresent()) {
                return exclusionReason;
            }
        }
        return Optional.empty();
    }

    private Optional<String> findDirectExclusionReason(SecuredRelation relation) {
        SecurityCatalog.ViewDependencies definition = relation.viewDependencies();
        if (ColumnSensitivity.isInternal(relation)
                || relation.isExtensionMember()
                || lineage.readsSystemCatalog(relation)) {
            return Optional.of("probably internal");
        }
        if (definition != null
                && lineage.findColumnsReadBy(relation).stream()
                        .anyMatch(readColumn -> readColumn.relation().findColumn(readColumn.column()).stream()
                                .anyMatch(column ->
                                        classifyColumn(readColumn.relation(), column) != ColumnSensitivity.ORDINARY))) {
            return Optional.of("uses personal or secret columns");
        }
        if (tenantColumn == null) {
            return Optional.empty();
        }
        return switch (relation.kind()) {
            case TABLE ->
                tenantPaths.containsKey(relation)
                        ? Optional.empty()
                        : Optional.of("has no tenant; see rls_exempt_tables");
            case VIEW ->
                definition != null
                                && definition.runsAsInvoker()
                                && lineage.findCalledRoutines(relation).stream()
                                        .noneMatch(SecurityCatalog.RoutineSource::isSecurityDefiner)
                        ? Optional.empty()
                        : Optional.of("runs with its owner's privileges");
            case MATERIALIZED_VIEW, FOREIGN_TABLE -> Optional.of("cannot have row-level security");
        };
    }

    /**
     * Returns {@code configuredColumn} if set, else {@code tenant_id} if a table has it, else the candidate name that
     * occurs in the most tables. Returns null if there is no candidate.
     */
    private static @Nullable String findTenantColumn(List<SecuredRelation> tables, @Nullable String configuredColumn) {
        if (configuredColumn != null) {
            if (countTablesWithColumn(tables, configuredColumn) == 0) {
                throw new SettingsException("TENANT_COLUMN: no table has a column " + configuredColumn + ".");
            }
            return configuredColumn;
        }
        if (countTablesWithColumn(tables, "tenant_id") > 0) {
            return "tenant_id";
        }
        return TENANT_COLUMN_STEMS.stream()
                .flatMap(stem -> Stream.of(stem + "_id", stem + "Id", stem))
                .flatMap(name -> tables.stream()
                        .flatMap(table -> table.findColumn(name).stream())
                        .limit(1))
                .map(SecuredColumn::name)
                .filter(name -> name.startsWith("tenant") || name.endsWith("_id") || name.endsWith("Id"))
                .max(Comparator.comparingLong(name -> countTablesWithColumn(tables, name)))
                .orElse(null);
    }

    private static long countTablesWithColumn(List<SecuredRelation> tables, String column) {
        return tables.stream()
                .filter(table -> NamePattern.findColumn(table, column).isPresent())
                .count();
    }

    private static List<String> getIncludedEntries(List<DraftEntry> entries) {
        return entries.stream()
                .filter(DraftEntry::isIncluded)
                .map(DraftEntry::entry)
                .toList();
    }

    private static String formatTomlList(String comment, String key, List<DraftEntry> entries) {
        return entries.stream()
                .map(draftEntry -> (draftEntry.isIncluded() ? "  " : "  # ") + toTomlString(draftEntry.entry()) + ","
                        + (draftEntry.note().isEmpty()
                                ? ""
                                : "  # " + ControlCharacterEscaper.escapeText(draftEntry.note()))
                        + "\n")
                .collect(joining("", "\n# " + comment + "\n" + key + " = [\n", "]\n"));
    }

    private static String toTomlString(String text) {
        return text.replace("\\", "\\\\")
                .replace("\"", "\\\"")
                .codePoints()
                .mapToObj(c -> ControlCharacterEscaper.isInvisible(c) ? "\\U%08X".formatted(c) : Character.toString(c))
                .collect(joining("", "\"", "\""));
    }
}
