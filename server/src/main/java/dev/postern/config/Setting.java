package dev.postern.config;

import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The declaration of a setting, from which parsing, validation and the reference page are derived.
 *
 * @param defaultValue the default in direct mode, as unparsed text
 * @param policyModeDefault the default in policy mode
 */
public record Setting<T>(
        String name,
        SettingType<T> type,
        @Nullable String defaultValue,
        @Nullable String policyModeDefault,
        String description,
        Set<SettingFlag> flags) {

    public enum SettingFlag {
        /** Specific to one database, so a named database does not inherit it from the top level. */
        NOT_INHERITED,
        /** Applies to the whole process, so it is not allowed in a database section. */
        GLOBAL,
        /** An empty value indicates a failed substitution, and is rejected instead of being treated as unset. */
        NEVER_EMPTY,
        /**
         * Has no effect in direct mode, so its presence there indicates that {@code ALLOWED_TABLES} is missing by
         * mistake.
         */
        REQUIRES_POLICY,
        /** Spaces and quotes are part of the value, as in a password. */
        VERBATIM,
        /** An invalid value fails each call instead of startup. */
        VALIDATED_ON_USE,
        /** As in the npm server, 0 selects the default: the limit cannot be disabled. */
        ZERO_IS_DEFAULT
    }

    boolean hasFlag(SettingFlag flag) {
        return flags.contains(flag);
    }

    String normalizeText(String text) {
        return hasFlag(SettingFlag.VERBATIM) ? text : SettingType.stripSpacesAndQuotes(text);
    }

    T parseValue(String text) {
        try {
            return type.parser().apply(normalizeText(text));
        } catch (IllegalArgumentException e) {
            throw new SettingsException(name + " must be " + type.description() + ".");
        }
    }
}
