package dev.postern.config;

import dev.postern.config.Setting.SettingFlag;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Rejects a value that contains a variable reference which no shell, client or template engine has substituted. */
final class PlaceholderValidator {
    private PlaceholderValidator() {}

    /** @throws SettingsException if {@code text} contains a placeholder. The message never quotes a secret. */
    static void checkValue(Setting<?> setting, String text) {
        // A shell runs PG_PASSWORD_COMMAND, and substitutes its variables.
        if (!mayHavePlaceholder(text) || setting.equals(ConnectionSettings.PASSWORD_COMMAND)) {
            return;
        }
        if (!setting.hasFlag(SettingFlag.VERBATIM) && !isKey(setting)) {
            checkText(setting.name(), text);
            return;
        }
        Pattern pattern = isKey(setting) ? Patterns.WHOLE_VALUE : Patterns.WHOLE_PASSWORD;
        if (pattern.matcher(SettingType.stripSpacesAndQuotes(text)).matches()) {
            throw createError(setting.name());
        }
    }

    /** As {@link #checkValue}, for a value that is not itself a secret. It may be a connection string. */
    static void checkText(String name, String text) {
        if (mayHavePlaceholder(text) && containsPlaceholder(SettingType.stripSpacesAndQuotes(text))) {
            throw createError(name);
        }
    }

    private static SettingsException createError(String name) {
        return new SettingsException(name
                + " contains an unsubstituted variable reference, such as ${NAME}. Postern does not expand"
                + " variables: define the variable for the program that starts Postern, or write the value itself.");
    }

    private static boolean mayHavePlaceholder(String text) {
        return text.contains("$") || text.contains("{{") || text.indexOf('%') != text.lastIndexOf('%');
    }

    /**
     * A random key may contain any characters. A placeholder used as a key is guessable, so keys get the stricter
     * pattern.
     */
    private static boolean isKey(Setting<?> setting) {
        return setting.equals(PolicySettings.MASK_KEY)
                || setting.equals(AuditSettings.KEY)
                || setting.equals(AuditSettings.FORMER_KEYS)
                || setting.equals(HttpSettings.TOKEN);
    }

    private static boolean containsPlaceholder(String value) {
        Matcher password = Patterns.CONNECTION_PASSWORD.matcher(value);
        if (!password.find()) {
            return Patterns.WHOLE_VALUE.matcher(value).matches()
                    || Patterns.EMBEDDED.matcher(value).find();
        }
        int group = password.group(1) != null ? 1 : 2;
        String remainder = value.substring(0, password.start(group)) + value.substring(password.end(group));
        return Patterns.WHOLE_PASSWORD
                        .matcher(SettingType.stripSpacesAndQuotes(password.group(group)))
                        .matches()
                || Patterns.EMBEDDED.matcher(remainder).find();
    }

    /** A holder class, so that a typical startup compiles no patterns. */
    private static final class Patterns {
        /** ${VAR}, ${env:VAR}, ${{ var }}, {{ var }} and $(VAR). */
        private static final String BRACKETED = "\\$?\\{\\{[^{}]+}}|\\$\\{[^{}]+}|\\$\\([A-Za-z_][^()]*\\)";

        static final Pattern WHOLE_VALUE = Pattern.compile(BRACKETED + "|\\$(?:env:)?[A-Za-z_]\\w*|%[A-Za-z_]\\w*%");

        /**
         * $ECRET1 can be a real password, and a wrong password only fails the login, so an unbracketed name must be a
         * typical one.
         */
        static final Pattern WHOLE_PASSWORD = Pattern.compile(BRACKETED
                + "|\\$env:\\w+|[$%](?:[A-Z][A-Z0-9]*_[A-Z0-9_]+|[A-Z]*(?:PASS(?:WORD|PHRASE)?|PWD|SECRET)|VAR)%?");

        /** Does not match a dollar sign inside an SQL identifier, PostgreSQL's $user, or percent-encoding. */
        static final Pattern EMBEDDED = Pattern.compile(BRACKETED
                + "|(?<![\\p{L}\\p{N}$\"])\\$(?:env:\\w+|[A-Z_][A-Z0-9_]+\\b)"
                + "|%(?!\\p{XDigit}{2}\\w*%\\p{XDigit}{2})[A-Z_][A-Z0-9_]+%");

        /** The password of a URL, or of a key=value string. */
        static final Pattern CONNECTION_PASSWORD =
                Pattern.compile("://[^:/@${]*:([^/]*)@|(?i:password)\\s*=\\s*('[^']*'|\\{\\{.*?}}|[^\\s&]*)");
    }
}
