package dev.postern.tool.query;

import dev.postern.config.SavedQueryConfig;
import dev.postern.config.Settings;
import dev.postern.config.ToolSettings;
import dev.postern.guard.ReadGuard;
import dev.postern.guard.SqlLengthLimit;
import dev.postern.guard.WriteGuard;
import dev.postern.problem.ProblemException;
import dev.postern.sql.ParseException;
import dev.postern.sql.Parser;
import dev.postern.sql.TokenizedStatement;
import dev.postern.tool.OperationSignature;
import dev.postern.tool.ToolArguments;
import dev.postern.tool.ToolParameter;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;

/** Rejects, at startup, a saved query that would fail on every call. */
final class SavedQueryValidator {
    private final SavedQueryConfig config;

    SavedQueryValidator(SavedQueryConfig config) {
        this.config = config;
    }

    /**
     * @param databases the settings of each database
     * @throws dev.postern.config.SettingsException if the query is invalid
     */
    void validate(List<Settings> databases) {
        List<String> databaseNames =
                databases.stream().map(Settings::getDatabaseName).toList();
        if (config.database() != null && !databaseNames.contains(config.database())) {
            throw config.createConfigError("database must be one of " + String.join(", ", databaseNames));
        }
        try {
            TokenizedStatement tokens = TokenizedStatement.tokenize(config.sql());
            checkParameters(tokens);
            for (Settings database : databases) {
                if (config.database() == null || config.database().equals(database.getDatabaseName())) {
                    validateSql(tokens, database);
                }
            }
        } catch (ProblemException e) {
            throw config.createConfigError("sql is rejected: " + e.getProblem().message());
        } catch (ParseException e) {
            throw config.createConfigError("sql is rejected: " + e.getMessage());
        }
        for (SavedQueryConfig.Param param : config.params()) {
            if (param.defaultValue() != null) {
                checkDefault(param, param.defaultValue());
            }
        }
    }

    /** The checks that need no connection. The gate resolves the names on each call. */
    private void validateSql(TokenizedStatement tokens, Settings settings) {
        if (SqlLengthLimit.of(settings).isExceededBy(config.sql())) {
            throw config.createConfigError("sql is longer than SQL_MAX_LEN");
        }
        if (config.writes()) {
            if (!settings.get(ToolSettings.ALLOW_WRITE)) {
                throw config.createConfigError(
                        "writes = true requires PG_ALLOW_WRITE=true for the database " + settings.getDatabaseName());
            }
            WriteGuard.checkStatement(tokens, List.of());
        } else if (settings.isPolicyMode()) {
            var _ = Parser.parse(config.sql());
        } else {
            new ReadGuard(settings).checkStatement(tokens, List.of());
        }
    }

    private void checkParameters(TokenizedStatement tokens) {
        if (tokens.isEmpty()) {
            throw config.createConfigError("sql contains no statement");
        }
        Set<String> parameterNumbers = new TreeSet<>();
        tokens.findParameterIndexes()
                .forEach(index -> parameterNumbers.add(tokens.get(index).value()));
        for (int number = 1; number <= config.params().size(); number++) {
            if (!parameterNumbers.remove(Integer.toString(number))) {
                throw config.createConfigError("sql has no $" + number + " for the parameter "
                        + config.params().get(number - 1).name());
            }
        }
        if (!parameterNumbers.isEmpty()) {
            throw config.createConfigError(
                    "params has no entry for $" + parameterNumbers.iterator().next());
        }
    }

    private void checkDefault(SavedQueryConfig.Param param, Object value) {
        ToolParameter parameter = SavedQueryTool.toToolParameter(param);
        try {
            var _ = new ToolArguments(
                    OperationSignature.ofRead(config.name(), List.of(parameter)), Map.of(param.name(), value));
        } catch (ProblemException | NumberFormatException e) {
            throw config.createConfigError(
                    "the default of " + param.name() + " must be " + parameter.describeExpectedValue());
        }
    }
}
