package dev.postern.policy;

import dev.postern.catalog.SecurityCatalog.SecuredColumn;
import dev.postern.catalog.SecurityCatalog.SecuredRelation;
import dev.postern.config.SettingsException;
import dev.postern.sql.SqlQuoting;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** One parsed entry of a policy setting: {@code schema.table} or {@code schema.table.column}. */
public record NamePattern(String setting, String text, List<Part> parts) {
    private static final Pattern PART_PATTERN =
            Pattern.compile("\\G(?:\"((?:[^\"]|\"\")++)\"|(\\*|[^.\"*]++))(\\.(?!$)|$)");
    private static final Pattern SYSTEM_SCHEMA = Pattern.compile("pg_.*|information_schema");

    /** @param foldedName the name after SQL case folding */
    record Part(String originalName, String foldedName, boolean isWildcard) {
        /**
         * Returns the matching {@code candidates}. A name such as {@code User} is often written without quotes, so
         * {@code originalName} also matches if {@code foldedName} matches nothing, or if {@code matchBothSpellings} is
         * true.
         */
        <T> List<T> filterMatches(
                Collection<T> candidates, Function<T, String> nameExtractor, boolean matchBothSpellings) {
            boolean matchOriginalName =
                    matchBothSpellings || candidates.stream().map(nameExtractor).noneMatch(foldedName::equals);
            return candidates.stream()
                    .filter(candidate -> isWildcard
                            || foldedName.equals(nameExtractor.apply(candidate))
                            || (matchOriginalName && originalName.equals(nameExtractor.apply(candidate))))
                    .toList();
        }
    }

    /** @param partCount 2 for a relation, 3 for a column */
    static NamePattern parse(String setting, String text, int partCount) {
        var parts = new ArrayList<Part>();
        int end = 0;
        for (Matcher matcher = PART_PATTERN.matcher(text); matcher.find(); end = matcher.end()) {
            String quotedName =
                    matcher.group(1) == null ? null : matcher.group(1).replace("\"\"", "\"");
            parts.add(
                    quotedName != null
                            ? new Part(quotedName, quotedName, false)
                            : new Part(
                                    matcher.group(2),
                                    SqlQuoting.foldCase(matcher.group(2)),
                                    matcher.group(2).equals("*")));
        }
        var entry = new NamePattern(setting, text, List.copyOf(parts));
        if (end < text.length() || parts.size() != partCount || parts.getFirst().isWildcard()) {
            throw entry.createConfigError(
                    partCount == 2
                            ? "must be schema.table or schema.*, such as public.orders."
                            : "must be schema.table.column or schema.table.*, such as public.orders.total.");
        }
        if (SYSTEM_SCHEMA.matcher(parts.getFirst().foldedName()).matches()) {
            throw entry.createConfigError("is in a system schema, which policy mode does not allow.");
        }
        return entry;
    }

    Part getSchemaPart() {
        return parts.get(0);
    }

    Part getTablePart() {
        return parts.get(1);
    }

    Part getColumnPart() {
        return parts.get(2);
    }

    SettingsException createConfigError(String reason) {
        return new SettingsException(setting + ": " + text + " " + reason);
    }

    /** The column with exactly this name, or else with the name folded as SQL folds an unquoted identifier. */
    public static Optional<SecuredColumn> findColumn(SecuredRelation relation, String name) {
        return relation.findColumn(name).or(() -> relation.findColumn(SqlQuoting.foldCase(name)));
    }
}
