package dev.postern.datasource;

import dev.postern.catalog.Attribute;
import dev.postern.catalog.Catalog;
import dev.postern.catalog.Catalog.ColumnVisibility;
import dev.postern.catalog.CatalogFilter;
import dev.postern.catalog.CatalogScope;
import dev.postern.catalog.Relation;
import dev.postern.catalog.SecurityCatalog;
import dev.postern.catalog.loader.CatalogLoader;
import dev.postern.catalog.loader.FunctionCatalogLoader;
import dev.postern.catalog.loader.SecurityCatalogLoader;
import dev.postern.catalog.search.CatalogSnapshot;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.gate.Gate;
import dev.postern.policy.AllowedRelation;
import dev.postern.policy.EffectivePolicy;
import dev.postern.policy.PolicyConfig;
import dev.postern.policy.RlsViolation;
import dev.postern.policy.SuperuserRule;
import dev.postern.problem.ErrorCode;
import dev.postern.util.concurrent.CancellationToken;
import dev.postern.util.concurrent.SnapshotCache;
import dev.postern.util.text.ControlCharacterEscaper;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.function.LongSupplier;
import org.slf4j.LoggerFactory;

/** Caches the policy as resolved against a recent catalog, and logs the relations that are unavailable. */
final class PolicySnapshotCache {
    private static final Duration STARTUP_LOAD_TIMEOUT = Duration.ofSeconds(5);
    private static final Duration SUMMARY_LOAD_TIMEOUT = Duration.ofSeconds(1);

    sealed interface State {}

    /** @param catalogSnapshot the filtered catalog, for the schema tools */
    record Snapshot(Gate gate, CatalogSnapshot catalogSnapshot, EffectivePolicy effectivePolicy) implements State {}

    /** Cached for as long as a snapshot, so that rejected calls do not each reload the catalog. */
    private record LoadFailure(String reason) implements State {}

    private final Settings settings;
    private final PolicyConfig policyConfig;
    private final Database database;
    private final SnapshotCache<State> cache;
    private volatile Set<String> loggedWarnings = Set.of();
    private volatile boolean started;

    PolicySnapshotCache(Settings settings, PolicyConfig policyConfig, Database database, LongSupplier clock) {
        this.settings = settings;
        this.policyConfig = policyConfig;
        this.database = database;
        this.cache = new SnapshotCache<>(this::loadState, clock);
    }

    /** Why the policy is invalid. Empty if it is valid, or does not load within {@link #STARTUP_LOAD_TIMEOUT}. */
    Optional<String> findStartupFailure() {
        Optional<State> state = cache.getWithin(STARTUP_LOAD_TIMEOUT);
        started = true;
        return state.flatMap(loadedState ->
                loadedState instanceof LoadFailure failure ? Optional.of(failure.reason()) : Optional.empty());
    }

    Snapshot getSnapshot(CancellationToken cancellation) {
        Snapshot snapshot = getCachedSnapshot(cancellation);
        SecurityCatalog securityCatalog = snapshot.effectivePolicy().getSecurityCatalog();
        if (!SecurityCatalogLoader.needsReload(
                securityCatalog, database, TransactionContext.ADMINISTRATIVE, cancellation)) {
            return snapshot;
        }
        cache.invalidate();
        return getCachedSnapshot(cancellation);
    }

    private Snapshot getCachedSnapshot(CancellationToken cancellation) {
        return switch (cache.get(cancellation)) {
            case Snapshot snapshot -> snapshot;
            // The reason may name a hidden object.
            case LoadFailure _ ->
                throw ErrorCode.BLOCKED_POLICY.createException(
                        "All calls are rejected because the policy configuration is invalid.");
        };
    }

    Optional<Snapshot> getIfLoaded() {
        return cache.getWithin(SUMMARY_LOAD_TIMEOUT)
                .filter(Snapshot.class::isInstance)
                .map(Snapshot.class::cast);
    }

    private State loadState(CancellationToken cancellation) {
        try {
            SecurityCatalog securityCatalog =
                    SecurityCatalogLoader.loadSkippingLocked(database, TransactionContext.ADMINISTRATIVE, cancellation);
            SuperuserRule.findViolation(securityCatalog).ifPresent(message -> {
                throw new SettingsException(message + " " + SuperuserRule.REMEDY);
            });
            EffectivePolicy effectivePolicy = new EffectivePolicy(policyConfig, securityCatalog);
            var gate = new Gate(
                    effectivePolicy,
                    FunctionCatalogLoader.load(database, TransactionContext.ADMINISTRATIVE, cancellation),
                    settings);
            Catalog fullCatalog = CatalogLoader.load(
                    database,
                    TransactionContext.ADMINISTRATIVE,
                    new CatalogScope(null, null, CatalogScope.Depth.COLUMNS_AND_KEYS),
                    cancellation);
            Catalog catalog = CatalogFilter.filterVisible(
                    fullCatalog,
                    relation -> findAvailableRelation(effectivePolicy, relation).isPresent(),
                    (relation, column) -> getColumnVisibility(effectivePolicy, relation, column));
            logNewWarnings(collectWarnings(effectivePolicy));
            return new Snapshot(gate, new CatalogSnapshot(catalog), effectivePolicy);
        } catch (SettingsException e) {
            String reason = String.valueOf(e.getMessage());
            if (started) {
                logNewWarnings(List.of("All calls are rejected. " + reason));
            }
            return new LoadFailure(reason);
        }
    }

    private static Optional<AllowedRelation> findAvailableRelation(EffectivePolicy effectivePolicy, Relation relation) {
        return effectivePolicy
                .findRelation(relation.schema(), relation.name())
                .filter(allowedRelation -> allowedRelation.violation() == null
                        && allowedRelation.catalogRelation().oid() == relation.oid());
    }

    private static ColumnVisibility getColumnVisibility(
            EffectivePolicy effectivePolicy, Relation relation, Attribute attribute) {
        return findAvailableRelation(effectivePolicy, relation)
                .flatMap(allowedRelation -> allowedRelation.findVisibleColumn(attribute.name()))
                .map(column -> column.mask() == null ? ColumnVisibility.VISIBLE : ColumnVisibility.MASKED)
                .orElse(ColumnVisibility.HIDDEN);
    }

    private static List<String> collectWarnings(EffectivePolicy effectivePolicy) {
        var warnings = new ArrayList<String>();
        for (AllowedRelation relation : effectivePolicy.getRelations()) {
            RlsViolation violation = relation.violation();
            if (violation != null) {
                warnings.add(relation.getSqlName() + " is unavailable: " + violation.reason() + ". To fix it: "
                        + violation.remedy());
            }
        }
        effectivePolicy
                .getSkippedViews()
                .forEach((name, reason) ->
                        warnings.add(name + " is skipped: " + reason + ". List it in ALLOWED_TABLES to allow it."));
        return warnings;
    }

    /** Logs the {@code warnings} that the previous load did not have. */
    private void logNewWarnings(List<String> warnings) {
        for (String warning : warnings) {
            if (!loggedWarnings.contains(warning)) {
                LoggerFactory.getLogger(PolicySnapshotCache.class)
                        .warn("{}", ControlCharacterEscaper.escapeText(warning));
            }
        }
        loggedWarnings = Set.copyOf(warnings);
    }
}
