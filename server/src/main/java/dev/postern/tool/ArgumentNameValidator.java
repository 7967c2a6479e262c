package dev.postern.tool;

import dev.postern.util.json.JsonTruncation;
import dev.postern.util.text.NameSuggester;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;

/** Finds the arguments that a tool does not declare. Ignoring one, such as {@code dry_run}, would change the call. */
final class ArgumentNameValidator {
    /** Gemini CLI adds the first to every call, and n8n adds the others. */
    private static final Set<String> CLIENT_INJECTED_NAMES =
            Set.of("wait_for_previous", "toolCallId", "sessionId", "action", "chatInput", "tool");

    /** Common names that are too different from the declared name for an edit distance to find it. */
    private static final Map<String, String> SYNONYMS = Map.of(
            "db", "database",
            "dbname", "database",
            "query", "sql",
            "statement", "sql",
            "args", "params",
            "values", "params",
            "parameters", "params",
            "limit", "maxRows",
            "username", "user");

    private static final int MAX_NAME_BYTES = 100;

    private ArgumentNameValidator() {}

    /** The reason to reject the first undeclared argument, if there is one. */
    static Optional<String> describeUndeclared(OperationSignature signature, Set<String> argumentNames) {
        for (String name : argumentNames) {
            if (!isDeclared(signature, name) && !isIgnored(signature, name, argumentNames)) {
                return Optional.of(describeName(name, signature));
            }
        }
        return Optional.empty();
    }

    private static boolean isDeclared(OperationSignature signature, String name) {
        for (ToolParameter parameter : signature.parameters()) {
            if (parameter.name().equals(name)) {
                return true;
            }
        }
        return false;
    }

    /** {@code sessionId} is not ignored where it may be a misspelling of an omitted {@code session_id}. */
    private static boolean isIgnored(OperationSignature signature, String name, Set<String> argumentNames) {
        return CLIENT_INJECTED_NAMES.contains(name)
                && signature.parameters().stream()
                        .map(ToolParameter::name)
                        .noneMatch(declaredName -> !argumentNames.contains(declaredName)
                                && normalizeName(declaredName).equals(normalizeName(name)));
    }

    private static String describeName(String name, OperationSignature signature) {
        List<String> declaredNames =
                signature.parameters().stream().map(ToolParameter::name).toList();
        String messagePrefix = "unknown argument \"" + JsonTruncation.truncateText(name, MAX_NAME_BYTES) + "\". ";
        if (declaredNames.isEmpty()) {
            return messagePrefix + "It takes no arguments";
        }
        String synonym = SYNONYMS.get(normalizeName(name));
        List<String> suggestions = synonym != null && declaredNames.contains(synonym)
                ? List.of(synonym)
                : NameSuggester.suggestNames(name, declaredNames);
        return messagePrefix
                + (suggestions.isEmpty() ? "" : "Did you mean " + suggestions.getFirst() + "? ")
                + "The arguments are "
                + String.join(", ", declaredNames);
    }

    private static String normalizeName(String name) {
        return name.toLowerCase(Locale.ROOT).replace("_", "");
    }
}
