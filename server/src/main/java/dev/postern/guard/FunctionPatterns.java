package dev.postern.guard;

import static dev.postern.catalog.FunctionCatalog.SYSTEM_SCHEMA;

import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.config.ToolSettings;
import dev.postern.sql.TokenizedStatement;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The entries of {@code ALLOWED_FUNCTIONS}, in SQL identifier syntax: {@code name}, {@code schema.name}, or a prefix
 * pattern such as {@code public.st_*}.
 */
public record FunctionPatterns(List<Entry> entries) {

    /** @param schema null to match any schema */
    public record Entry(String text, @Nullable String schema, String name, boolean isPrefix) {
        boolean matches(String functionSchema, String function) {
            return (schema == null || schema.equals(functionSchema)) && matchesName(function);
        }

        private boolean matchesName(String function) {
            return isPrefix ? function.startsWith(name) : function.equals(name);
        }
    }

    public static FunctionPatterns of(Settings settings) {
        return new FunctionPatterns(settings.find(ToolSettings.ALLOWED_FUNCTIONS).orElse(List.of()).stream()
                .map(FunctionPatterns::parseEntry)
                .toList());
    }

    public boolean matches(String schema, String function) {
        return entries.stream().anyMatch(entry -> entry.matches(schema, function));
    }

    /**
     * Matches an unqualified call of a dangerous function. A built-in function resolves to pg_catalog, which is first
     * on the search path. An extension function can be in any schema, so a schema-qualified prefix pattern does not
     * match it.
     */
    boolean matchesUnqualified(String function) {
        return DangerousFunctions.isExtensionFunction(function)
                ? entries.stream()
                        .anyMatch(entry -> (entry.schema() == null || !entry.isPrefix()) && entry.matchesName(function))
                : matches(SYSTEM_SCHEMA, function);
    }

    private static Entry parseEntry(String text) {
        boolean isPrefix = text.endsWith("*");
        String nameText = isPrefix ? text.substring(0, text.length() - 1) : text.replaceFirst("\\(\\)$", "");
        TokenizedStatement tokens = TokenizedStatement.tokenizeLeniently(nameText);
        List<String> parts = tokens.readNameParts(0);
        boolean isWholeSchema = isPrefix && tokens.size() == 3 && tokens.get(1).isSymbol(".");
        if (isWholeSchema && parts.size() == 1) {
            return new Entry(text, parts.getFirst(), "", true);
        }
        if (parts.size() > 2 || tokens.size() != 2 * parts.size()) {
            throw createInvalidEntryError(text);
        }
        return new Entry(text, parts.size() == 2 ? parts.getFirst() : null, parts.getLast(), isPrefix);
    }

    private static SettingsException createInvalidEntryError(String text) {
        return new SettingsException(
                "ALLOWED_FUNCTIONS: \"" + text + "\" is not a name, schema.name or a pattern such as public.st_*.");
    }
}
