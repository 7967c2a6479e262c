package dev.postern.datasource;

import dev.postern.auth.Identity;
import dev.postern.auth.TransportKind;
import dev.postern.catalog.Catalog;
import dev.postern.catalog.CatalogScope;
import dev.postern.catalog.Relation;
import dev.postern.catalog.RelationDdl;
import dev.postern.catalog.search.CatalogSnapshot;
import dev.postern.config.PolicySettings;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.db.Database;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.SqlStatement;
import dev.postern.gate.ApprovedQuery;
import dev.postern.gate.Gate;
import dev.postern.policy.AllowedRelation;
import dev.postern.policy.PolicyConfig;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.util.text.ControlCharacterEscaper;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Policy mode: runs only the SQL that the gate generates, as the caller's tenant, and sanitizes database errors. */
final class PolicyBackend extends DatabaseBackend {
    private final PolicyConfig policyConfig;
    private final @Nullable String configuredTenant;
    private final PolicySnapshotCache snapshotCache;
    private final RlsQueryExecutor queryExecutor;

    private PolicyBackend(Settings settings, PolicyConfig policyConfig, @Nullable String configuredTenant) {
        super(settings, new Database(settings));
        this.policyConfig = policyConfig;
        this.configuredTenant = configuredTenant;
        this.snapshotCache = new PolicySnapshotCache(settings, policyConfig, getDatabase(), System::nanoTime);
        this.queryExecutor = new RlsQueryExecutor(getDatabase());
    }

    /** @throws SettingsException if the policy is invalid. If the database is unreachable, validation is deferred */
    static DatabaseBackend open(Settings settings, TransportKind transport) {
        var policyConfig = new PolicyConfig(settings);
        for (String warning : Gate.checkSettings(settings)) {
            LoggerFactory.getLogger(PolicyBackend.class).warn("{}", ControlCharacterEscaper.escapeText(warning));
        }
        var backend = new PolicyBackend(settings, policyConfig, resolveConfiguredTenant(settings, transport));
        Optional<String> failureReason = backend.snapshotCache.findStartupFailure();
        if (failureReason.isPresent()) {
            backend.close();
            throw new SettingsException(failureReason.get());
        }
        return backend;
    }

    /** INVARIANT: the tenant comes from the transport or the settings, never from a call's arguments. */
    @Override
    public Principal resolvePrincipal(Identity identity) {
        String tenant = identity.tenant() != null ? identity.tenant() : configuredTenant;
        return new Principal(
                tenant,
                RlsQueryExecutor.createTransactionContext(policyConfig.getTenantSetting(), tenant),
                /* mayWrite= */ false);
    }

    /** Omits the server's version. */
    @Override
    public Optional<String> describeServer(Duration timeout) {
        return getDatabase()
                .getServerInfo(timeout)
                .map(server -> "The session time zone is " + server.timeZone() + ".");
    }

    @Override
    public Optional<Catalog> findSharedCatalog() {
        return snapshotCache
                .getIfLoaded()
                .map(snapshot -> snapshot.catalogSnapshot().getCatalog());
    }

    @Override
    QueryResult executeQuery(ExecutionContext context, String sql, List<@Nullable Object> params) {
        Gate gate = getSnapshot(context).gate();
        var referencedRelations = new LinkedHashSet<String>();
        ApprovedQuery query;
        try {
            query = gate.approveQuery(
                    sql,
                    params.size(),
                    context.principal().tenant(),
                    relation -> referencedRelations.add(relation.getSqlName()));
        } finally {
            context.listener().onRelationsResolved(List.copyOf(referencedRelations));
        }
        var values = new ArrayList<@Nullable String>(
                ParameterBinder.bindParameters(SqlStatement.of(query.getSql()), params, getDatabase(), context)
                        .params());
        values.addAll(query.getExtraParameters());
        return queryExecutor.executeQuery(
                context.getTransactionContext(),
                new SqlStatement(query.getSql(), values),
                query.getRelations(),
                createResultLimit(),
                context.cancellation());
    }

    /** INVARIANT: the schema tools read only the filtered catalog of the snapshot. */
    @Override
    Catalog getCatalog(ExecutionContext context, CatalogScope scope) {
        PolicySnapshotCache.Snapshot snapshot = getSnapshot(context);
        // The catalog omits a relation whose verification a lock blocked, but it must not be reported as missing.
        if (scope.relationNames() != null) {
            for (AllowedRelation relation : snapshot.effectivePolicy().getRelations()) {
                if (relation.isBlockedByLock()
                        && scope.relationNames()
                                .contains(relation.catalogRelation().name())) {
                    throw Objects.requireNonNull(relation.getRejection()).toException();
                }
            }
        }
        return snapshot.catalogSnapshot().getCatalog();
    }

    @Override
    CatalogSnapshot getCatalogSnapshot(ExecutionContext context) {
        return getSnapshot(context).catalogSnapshot();
    }

    /** DDL can name a hidden object or quote a value, so it is never loaded. */
    @Override
    Optional<RelationDdl> loadRelationDdl(ExecutionContext context, Relation relation) {
        return Optional.of(RelationDdl.NONE);
    }

    @Override
    Problem toClientProblem(ExecutionContext context, Problem problem, @Nullable String sql) {
        Problem sanitizedProblem = PolicyErrorSanitizer.sanitizeProblem(problem);
        return MalformedSqlHints.addHint(sanitizedProblem, sql).orElse(sanitizedProblem);
    }

    /** Rejects a caller without a tenant, unless the database has no tenants. */
    private PolicySnapshotCache.Snapshot getSnapshot(ExecutionContext context) {
        String tenant = context.principal().tenant();
        if (policyConfig.requiresRls() && (tenant == null || tenant.isBlank())) {
            throw ErrorCode.BLOCKED_POLICY
                    .createProblem("The caller has no tenant.")
                    .withHint("Use a token that names a tenant.")
                    .toException();
        }
        return snapshotCache.getSnapshot(context.cancellation());
    }

    /** Returns null with OAuth, where a token without a tenant must not fall back to {@code APP_TENANT}. */
    private static @Nullable String resolveConfiguredTenant(Settings settings, TransportKind transport) {
        boolean usesOauth = transport == TransportKind.HTTP_OAUTH;
        var tenantSetting = usesOauth ? PolicySettings.TENANT_CLAIM : PolicySettings.APP_TENANT;
        if (!settings.has(tenantSetting) && !settings.get(PolicySettings.SINGLE_TENANT)) {
            throw new SettingsException("Policy mode requires a tenant: set " + tenantSetting.name()
                    + (usesOauth ? " (APP_TENANT is never used with OAuth)" : "")
                    + ", or SINGLE_TENANT=true if the database has no tenants.");
        }
        return usesOauth ? null : settings.find(PolicySettings.APP_TENANT).orElse(null);
    }
}
