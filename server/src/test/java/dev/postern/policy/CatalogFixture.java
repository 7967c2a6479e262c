package dev.postern.policy;

import dev.postern.catalog.Catalog;
import dev.postern.catalog.CatalogScope;
import dev.postern.catalog.SecurityCatalog;
import dev.postern.catalog.loader.CatalogLoader;
import dev.postern.catalog.loader.SecurityCatalogLoader;
import dev.postern.config.Settings;
import dev.postern.db.Database;
import dev.postern.db.TransactionContext;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.NameValuePairs;
import dev.postern.util.concurrent.CancellationToken;
import java.util.Map;

/** A test database with its catalogs, loaded as a superuser. */
public record CatalogFixture(TestDatabase database, SecurityCatalog securityCatalog, Catalog catalog) {
    public static CatalogFixture create(String script) {
        return loadFrom(TestDatabase.create(script));
    }

    public static CatalogFixture loadFrom(TestDatabase postgres) {
        try (var database = new Database(Settings.of(Map.of("DATABASE_URL", postgres.getUrl())))) {
            var scope = new CatalogScope(null, null, CatalogScope.Depth.COLUMNS_AND_KEYS);
            return new CatalogFixture(
                    postgres,
                    SecurityCatalogLoader.load(database, TransactionContext.ADMINISTRATIVE, new CancellationToken()),
                    CatalogLoader.load(database, TransactionContext.ADMINISTRATIVE, scope, new CancellationToken()));
        }
    }

    /** @param settings alternating names and values */
    public static Settings createSettings(String... settings) {
        return Settings.of(NameValuePairs.applyOverrides(Map.of(), settings));
    }

    public EffectivePolicy createEffectivePolicy(String... settings) {
        return new EffectivePolicy(new PolicyConfig(createSettings(settings)), securityCatalog);
    }
}
