package dev.postern.admin.check;

import dev.postern.catalog.loader.RolePrivilegesLoader;
import dev.postern.catalog.loader.SecurityCatalogLoader;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.guard.FunctionPatterns;
import dev.postern.policy.EffectivePolicy;
import dev.postern.policy.PolicyConfig;
import dev.postern.util.concurrent.CancellationToken;
import java.util.List;

/** The settings of one database, and its policy resolved against the catalog as Postern's role. */
public record PolicyInspection(Settings settings, EffectivePolicy effectivePolicy) {

    /** @throws SettingsException if ALLOWED_TABLES is not set, or a policy entry matches nothing */
    public static PolicyInspection inspect(Settings settings, Database database) {
        return new PolicyInspection(
                settings,
                new EffectivePolicy(
                        requirePolicy(settings),
                        SecurityCatalogLoader.load(
                                database, TransactionContext.ADMINISTRATIVE, new CancellationToken())));
    }

    public static PolicyConfig requirePolicy(Settings settings) {
        if (!settings.isPolicyMode()) {
            throw new SettingsException(
                    "ALLOWED_TABLES is not set, so there is no policy. `postern policy init` generates one.");
        }
        return new PolicyConfig(settings);
    }

    /** Returns the catalog-based findings for the role, its grants and row-level security. */
    public List<PolicyFinding> checkPolicy(Database database) {
        return PolicyChecker.checkPolicy(
                effectivePolicy,
                RolePrivilegesLoader.load(database, TransactionContext.ADMINISTRATIVE, new CancellationToken()),
                parseAllowedFunctions());
    }

    public FunctionPatterns parseAllowedFunctions() {
        return FunctionPatterns.of(settings);
    }
}
