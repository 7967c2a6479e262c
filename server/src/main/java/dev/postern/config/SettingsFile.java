package dev.postern.config;

import java.io.IOException;
import java.nio.charset.CharacterCodingException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.stream.Collectors;
import tools.jackson.core.JacksonException;
import tools.jackson.dataformat.toml.TomlMapper;

/** The parsed TOML file: top-level values by setting name, and the database and query sections. */
record SettingsFile(
        Map<String, String> values,
        Map<String, Map<String, String>> databases,
        Map<String, Map<String, Object>> queries) {

    static final SettingsFile NONE = new SettingsFile(Map.of(), Map.of(), Map.of());

    static SettingsFile read(Path file) {
        Map<String, Object> rootTable = toTable(TomlParser.parse(file), file.toString());
        var databases = new LinkedHashMap<String, Map<String, String>>();
        extractSections(rootTable, "databases").forEach((name, section) -> {
            String location = "[databases." + name + "]";
            if (databases.put(name.toLowerCase(Locale.ROOT), readValues(section, location)) != null) {
                throw new SettingsException(
                        location + " is defined twice in the settings file. Section names are case-insensitive.");
            }
        });
        var queries = extractSections(rootTable, "queries");
        return new SettingsFile(readValues(rootTable, "the settings file"), databases, queries);
    }

    /** Removes the {@code [kind.NAME]} sections from {@code rootTable}, and returns them by name. */
    private static Map<String, Map<String, Object>> extractSections(Map<String, Object> rootTable, String kind) {
        var sections = new LinkedHashMap<String, Map<String, Object>>();
        toTable(rootTable.getOrDefault(kind, Map.of()), kind)
                .forEach((name, section) -> sections.put(name, toTable(section, kind + "." + name)));
        rootTable.remove(kind);
        return sections;
    }

    private static Map<String, Object> toTable(Object value, String name) {
        if (!(value instanceof Map<?, ?> entries)) {
            throw new SettingsException(name + " must be a section, such as [databases.NAME] or [queries.NAME].");
        }
        var table = new LinkedHashMap<String, Object>();
        entries.forEach((key, entry) -> table.put(String.valueOf(key), entry));
        return table;
    }

    private static Map<String, String> readValues(Map<String, Object> table, String location) {
        var values = new LinkedHashMap<String, String>();
        table.forEach((key, value) -> {
            String name = key.toUpperCase(Locale.ROOT);
            Setting<?> setting = SettingRegistry.SETTINGS_BY_NAME.get(name);
            if (setting == null || value instanceof Map) {
                throw new SettingsException("Unknown key \"" + key + "\" in " + location + ".");
            }
            if (value instanceof List && !setting.type().isList()) {
                throw new SettingsException(key + " in " + location + " takes one value, not a list.");
            }
            if (values.put(name, toSettingText(value)) != null) {
                throw new SettingsException(key + " is defined twice in " + location + ". Keys are case-insensitive.");
            }
        });
        return values;
    }

    private static String toSettingText(Object value) {
        return value instanceof List<?> entries
                ? entries.stream()
                        .map(entry -> entry + SettingType.ENTRY_TERMINATOR)
                        .collect(Collectors.joining())
                : value.toString();
    }

    /** A separate class, so that the TOML library is loaded only if there is a settings file. */
    private static final class TomlParser {
        private static final String SYNTAX_HINT = "Write each line as key = \"value\", with plain spaces and quotes.";

        static Object parse(Path file) {
            try {
                String text = Files.readString(file);
                text = text.startsWith("\uFEFF") ? text.substring(1) : text;
                if (text.isBlank()) {
                    // A failed `policy init > FILE` leaves an empty file. Continuing would serve without a policy.
                    throw new SettingsException("The settings file " + file + " is empty.");
                }
                return new TomlMapper().readValue(text, Object.class);
            } catch (CharacterCodingException e) {
                throw new SettingsException("The settings file " + file + " must be saved as UTF-8.");
            } catch (IOException e) {
                throw new SettingsException("Cannot read the settings file " + file + ": " + e);
            } catch (JacksonException e) {
                // The exception's full message quotes the file, which may contain a password.
                throw new SettingsException("The settings file %s is not valid TOML at line %d, column %d: %s. %s"
                        .formatted(
                                file,
                                e.getLocation().getLineNr(),
                                e.getLocation().getColumnNr(),
                                e.getOriginalMessage(),
                                SYNTAX_HINT));
            }
        }
    }
}
