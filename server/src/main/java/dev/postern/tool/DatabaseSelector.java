package dev.postern.tool;

import dev.postern.datasource.DatabaseBackend;
import dev.postern.datasource.DatabaseRegistry;
import dev.postern.datasource.SessionEffect;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How the database of a call is chosen.
 *
 * @param usesArgument whether the caller chooses it with {@link #ARGUMENT_NAME}, if there are several databases
 * @param fixedName the only database that the operation runs on, or null for the default
 */
public record DatabaseSelector(
        boolean usesArgument, @Nullable String fixedName) {
    public static final String ARGUMENT_NAME = "database";

    public static final DatabaseSelector BY_ARGUMENT = new DatabaseSelector(true, null);
    public static final DatabaseSelector DEFAULT = new DatabaseSelector(false, null);

    public static DatabaseSelector ofFixed(String name) {
        return new DatabaseSelector(false, name);
    }

    /** Falls back to the default if {@code requestedName} names no database. Argument validation rejects that call. */
    DatabaseBackend selectDatabase(DatabaseRegistry databases, @Nullable Object requestedName) {
        String name = usesArgument ? findDatabaseName(databases, requestedName) : fixedName;
        return name == null ? databases.getDefault() : databases.getByName(name);
    }

    /** The database of the call, or all databases if {@code sql} affects the session and no valid one is named. */
    List<String> findAffectedDatabases(DatabaseRegistry databases, @Nullable Object requestedName, String sql) {
        boolean isAmbiguous = databases.hasMultipleDatabases() && findDatabaseName(databases, requestedName) == null;
        return isAmbiguous && SessionEffect.classifyStatement(sql) != SessionEffect.NONE
                ? databases.getNames()
                : List.of(selectDatabase(databases, requestedName).getInfo().name());
    }

    boolean hasParameter(DatabaseRegistry databases) {
        return usesArgument && databases.hasMultipleDatabases();
    }

    /** Returns {@code parameters}, followed by {@link #ARGUMENT_NAME} if the caller has a choice. */
    List<ToolParameter> addParameter(
            List<ToolParameter> parameters, ToolSpec.Effect effect, DatabaseRegistry databases) {
        if (!hasParameter(databases)) {
            return parameters;
        }
        var allParameters = new ArrayList<>(parameters);
        allParameters.add(createParameter(effect, databases).withChoices(databases.getNames()));
        return allParameters;
    }

    /** A write has no default database, so that an omitted argument cannot change the first one. */
    private static ToolParameter createParameter(ToolSpec.Effect effect, DatabaseRegistry databases) {
        if (effect == ToolSpec.Effect.WRITES && databases.anyAllowsWrites()) {
            return ToolParameter.required(ARGUMENT_NAME, ToolParameter.Type.STRING, "The database to change");
        }
        String prefix =
                effect == ToolSpec.Effect.MAY_WRITE ? "Required for a write. Default for a read: " : "Default: ";
        return ToolParameter.optional(
                ARGUMENT_NAME,
                ToolParameter.Type.STRING,
                prefix.concat(databases.getNames().getFirst()));
    }

    private static @Nullable String findDatabaseName(DatabaseRegistry databases, @Nullable Object requestedName) {
        String name = requestedName instanceof String text
                ? ArgumentCoercion.resolveChoice(text, databases.getNames())
                : null;
        return name != null && databases.getNames().contains(name) ? name : null;
    }
}
