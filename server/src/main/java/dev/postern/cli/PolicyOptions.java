package dev.postern.cli;

import dev.postern.config.PolicySettings;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Option;

/** The options shared by {@code policy} and {@code redteam}. */
final class PolicyOptions {
    @Option(names = "--json", description = "Print JSON.")
    boolean json;

    @Option(names = "--database", paramLabel = "NAME", description = "Use only this configured database.")
    @Nullable
    String database;

    /** Returns the database named by {@code --database}, or all databases if the option is absent. */
    List<Settings> selectDatabases(Settings settings) {
        List<Settings> allDatabases = settings.listDatabases();
        List<Settings> selectedDatabases = allDatabases.stream()
                .filter(candidate ->
                        database == null || candidate.getDatabaseName().equalsIgnoreCase(database))
                .toList();
        if (selectedDatabases.isEmpty()) {
            throw new SettingsException("--database must be one of "
                    + allDatabases.stream().map(Settings::getDatabaseName).toList() + ".");
        }
        return selectedDatabases;
    }

    Settings selectSingleDatabase(Settings settings) {
        List<Settings> selectedDatabases = selectDatabases(settings);
        if (selectedDatabases.size() > 1) {
            throw new SettingsException("Choose one of "
                    + selectedDatabases.stream().map(Settings::getDatabaseName).toList() + " with --database.");
        }
        return selectedDatabases.getFirst();
    }

    /** Returns the distinct values of {@code --tenants}, or an empty list if SINGLE_TENANT is set. */
    static List<String> validateTenants(List<String> optionValues, Settings settings) {
        List<String> tenants =
                optionValues.stream().map(String::strip).distinct().toList();
        if (settings.get(PolicySettings.SINGLE_TENANT)) {
            return List.of();
        }
        if (tenants.size() < 2 || tenants.contains("")) {
            throw new SettingsException(
                    "--tenants needs two different tenants that have rows, as in --tenants acme,globex.");
        }
        return tenants;
    }
}
