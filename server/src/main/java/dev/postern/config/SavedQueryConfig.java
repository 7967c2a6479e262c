package dev.postern.config;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * One {@code [queries.NAME]} section of the settings file.
 *
 * @param database the database that the query runs on, or null if the call selects it
 * @param params the parameters for $1, $2, ... in order
 */
public record SavedQueryConfig(
        String name,
        String title,
        String description,
        String sql,
        @Nullable String database,
        boolean writes,
        List<Param> params) {

    /** Tool dispatch and the audit log interpret arguments with these names as those of the built-in tools. */
    private static final Set<String> RESERVED_PARAM_NAMES = Set.of("database", "sql", "params");

    public enum Type {
        STRING,
        INTEGER,
        NUMBER,
        BOOLEAN,
        ARRAY
    }

    /**
     * One parameter. An omitted argument has the value {@code defaultValue}, or NULL if the section sets no default.
     */
    public record Param(
            String name,
            Type type,
            String description,
            boolean required,
            @Nullable Object defaultValue,
            List<String> choices) {}

    /** @throws SettingsException if a section is invalid. The message names the section. */
    public static List<SavedQueryConfig> parseAll(Settings settings) {
        var queries = new ArrayList<SavedQueryConfig>();
        settings.getQuerySections().forEach((name, entries) -> queries.add(parseSection(name, entries)));
        return queries;
    }

    public SettingsException createConfigError(String reason) {
        return new TomlSection("[queries." + name + "]", Map.of()).createConfigError(reason);
    }

    private static SavedQueryConfig parseSection(String name, Map<String, Object> entries) {
        var section = TomlSection.of(
                "[queries." + name + "]",
                entries,
                List.of("description", "sql", "params", "title", "database", "writes"));
        if (!name.matches("[A-Za-z][A-Za-z0-9_-]{0,63}")) {
            throw section.createConfigError("the name must be a letter followed by up to 63 letters, digits, _ or -");
        }
        var params = new LinkedHashMap<String, Param>();
        for (Object entry : section.getList("params")) {
            Param param = parseParam(section.location + " parameter " + (params.size() + 1), entry);
            if (params.put(param.name(), param) != null) {
                throw section.createConfigError("two parameters are named " + param.name());
            }
        }
        return new SavedQueryConfig(
                name,
                section.hasKey("title") ? section.getString("title") : name,
                section.getString("description"),
                section.getString("sql"),
                section.hasKey("database") ? section.getString("database").toLowerCase(Locale.ROOT) : null,
                section.getBoolean("writes", false),
                List.copyOf(params.values()));
    }

    private static Param parseParam(String location, Object entry) {
        var section = TomlSection.of(
                location, entry, List.of("name", "type", "description", "required", "default", "choices"));
        String name = section.getString("name");
        if (!name.matches("[A-Za-z_][A-Za-z0-9_]{0,63}") || RESERVED_PARAM_NAMES.contains(name)) {
            throw section.createConfigError(
                    "name must be up to 64 letters, digits or _, and not database, sql or params");
        }
        Type type = parseType(section);
        List<?> choices = section.getList("choices");
        boolean acceptsChoices = type == Type.STRING || type == Type.ARRAY;
        if (section.hasKey("choices")
                && (!acceptsChoices || choices.isEmpty() || !choices.stream().allMatch(String.class::isInstance))) {
            throw section.createConfigError("choices must be a list of strings, for the type string or array");
        }
        Object defaultValue = section.values.get("default");
        boolean required = section.getBoolean("required", defaultValue == null);
        if (required && defaultValue != null) {
            throw section.createConfigError("a required parameter cannot have a default");
        }
        if (defaultValue instanceof Double number && !Double.isFinite(number)) {
            throw section.createConfigError("default must be finite");
        }
        return new Param(
                name,
                type,
                section.getString("description"),
                required,
                defaultValue,
                choices.stream().map(String::valueOf).toList());
    }

    private static Type parseType(TomlSection section) {
        for (Type type : Type.values()) {
            if (type.name().equalsIgnoreCase(section.getString("type"))) {
                return type;
            }
        }
        throw section.createConfigError("type must be string, integer, number, boolean or array");
    }

    /** A TOML table, and its location for error messages. */
    private record TomlSection(String location, Map<String, Object> values) {
        static TomlSection of(String location, Object table, List<String> knownKeys) {
            var section = new TomlSection(location, new LinkedHashMap<>());
            if (!(table instanceof Map<?, ?> entries)) {
                throw section.createConfigError(
                        "it must be a table such as { name = \"id\", type = \"integer\", description = \"...\" }");
            }
            entries.forEach((key, value) -> {
                String name = String.valueOf(key).toLowerCase(Locale.ROOT);
                if (!knownKeys.contains(name)) {
                    throw section.createConfigError(
                            "unknown key \"" + key + "\". The keys are " + String.join(", ", knownKeys));
                }
                if (section.values.put(name, Objects.requireNonNull(value)) != null) {
                    throw section.createConfigError(name + " is defined twice. Keys are case-insensitive");
                }
            });
            return section;
        }

        boolean hasKey(String key) {
            return values.containsKey(key);
        }

        String getString(String key) {
            if (values.get(key) instanceof String text && !text.isBlank()) {
                return text.strip();
            }
            throw createConfigError(key + (hasKey(key) ? " must be a non-empty string" : " is missing"));
        }

        boolean getBoolean(String key, boolean defaultValue) {
            if (values.getOrDefault(key, defaultValue) instanceof Boolean flag) {
                return flag;
            }
            throw createConfigError(key + " must be true or false, without quotes");
        }

        List<?> getList(String key) {
            if (values.getOrDefault(key, List.of()) instanceof List<?> list) {
                return list;
            }
            throw createConfigError(key + " must be a list in [ ]");
        }

        SettingsException createConfigError(String reason) {
            return new SettingsException(location + ": " + reason + (reason.endsWith(".") ? "" : "."));
        }
    }
}
