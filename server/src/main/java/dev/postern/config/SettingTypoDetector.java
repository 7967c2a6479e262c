package dev.postern.config;

import dev.postern.util.text.EditDistance;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;

/**
 * Rejects an environment variable whose name is close to that of a protective setting, because ignoring it would drop
 * the protection. Other unknown variables belong to other programs.
 */
final class SettingTypoDetector {
    private static final String NO_PREFIX = "";
    private static final Set<String> OWN_PREFIXES = Set.of("POSTERN", "PG");
    private static final Set<String> ALL_PREFIXES =
            Set.of("POSTERN", "PG", "POSTGRES", "POSTGRESQL", "MCP", "DB", "DATABASE", NO_PREFIX);

    /** Words that may follow a name without changing its meaning. */
    private static final Set<String> SUFFIXES = Set.of("MS", "SECONDS", "LIST");

    /** These count only in a name with a prefix: AUDIT_LOG_FILE may belong to any program. */
    private static final Set<String> GENERIC_SUFFIXES = Set.of("FILE", "PATH", "DIR", "ENABLED");

    /** libpq reads these, and so does Postern. */
    private static final Set<String> LIBPQ_VARIABLES = Set.of("PGSSLMODE", "PGSSLROOTCERT", "PGREQUIRESSL");

    private static final int SHORT_NAME_LENGTH = 8;

    /** Skips the comparison of unrelated names, which would add several milliseconds to startup. */
    private static final int MAX_DIFFERENT_LETTERS = 4;

    /** From this length, a name may have two typos. */
    private static final int LONG_NAME_LENGTH = 14;

    /** The more generic a name is, the fewer prefixes identify it as Postern's: DB_SSLMODE and PG_CONFIG do not. */
    private static final List<Rule> RULES = List.of(
            Rule.of(
                    ALL_PREFIXES,
                    "ALLOWED_TABLES",
                    "ALLOWED_COLUMNS",
                    "MASKED_COLUMNS",
                    "ROW_CAP",
                    "SQL_MAX_LEN",
                    "PG_MAX_RESULT_BYTES"),
            Rule.of(
                    Set.of("POSTERN", "PG", "POSTGRES", "MCP", NO_PREFIX),
                    "PG_STATEMENT_TIMEOUT",
                    "APP_TENANT",
                    "TENANT_CLAIM",
                    "TENANT_HEADER",
                    "SINGLE_TENANT",
                    "MASK_KEY",
                    "AUDIT_LOG",
                    "AUDIT_KEY"),
            Rule.of(
                    OWN_PREFIXES,
                    "PG_SSLMODE",
                    "PG_SSL_CA",
                    "PG_ROLE",
                    "PG_ALLOW_WRITE",
                    "PG_LOCK_TIMEOUT",
                    "PG_POOLER_MODE",
                    "PG_SSH_HOST",
                    "TENANT_SETTING",
                    "TENANT_COLUMN"),
            Rule.of(
                    Set.of("POSTERN"),
                    SettingRegistry.CONFIG_VARIABLE,
                    "POSTERN_TOOLS",
                    "POSTERN_TOKEN",
                    "OAUTH_ISSUER",
                    "OAUTH_AUDIENCE",
                    "OAUTH_MAX_TOKEN_AGE",
                    "TLS_CERT",
                    "TLS_KEY",
                    "RATE_LIMIT"));

    /** Other programs' names for a setting, without prefix and underscores. */
    private static final Map<String, String> SYNONYMS = Map.of(
            "SSL", "PG_SSLMODE",
            "TLS", "PG_SSLMODE",
            "TLSMODE", "PG_SSLMODE",
            "USESSL", "PG_SSLMODE",
            "REQUIRESSL", "PG_SSLMODE",
            "SSLROOTCERT", "PG_SSL_CA",
            "SSLCACERT", "PG_SSL_CA",
            "QUERYTIMEOUT", "PG_STATEMENT_TIMEOUT",
            "SQLMAXLENGTH", "SQL_MAX_LEN");

    private record Rule(Set<String> prefixes, List<ParsedName> settings) {
        static Rule of(Set<String> prefixes, String... settingNames) {
            var settings = new ArrayList<ParsedName>();
            for (String name : settingNames) {
                settings.add(ParsedName.parse(name));
            }
            return new Rule(prefixes, settings);
        }
    }

    /**
     * @param letters the whole name in upper case, without separators
     * @param body {@code letters} without prefixes and suffix
     * @param stems {@code body} without the endings S and ED
     * @param sortedStems {@code stems} with the words in alphabetical order
     * @param letterMask one bit for each letter in {@code stems}
     */
    private record ParsedName(
            String name, String letters, String prefix, String body, String stems, String sortedStems, int letterMask) {
        static ParsedName parse(String name) {
            List<String> words = splitWords(name);
            String letters = String.join("", words);
            String prefix = words.size() > 1 && ALL_PREFIXES.contains(words.getFirst()) ? words.getFirst() : NO_PREFIX;
            while (words.size() > 1 && ALL_PREFIXES.contains(words.getFirst())) {
                words.removeFirst();
            }
            if (words.size() > 1
                    && (SUFFIXES.contains(words.getLast())
                            || (!prefix.isEmpty() && GENERIC_SUFFIXES.contains(words.getLast())))) {
                words.removeLast();
            }
            var stems = new ArrayList<String>();
            for (String word : words) {
                int endingLength = word.length() <= 3 ? 0 : word.endsWith("ED") ? 2 : word.endsWith("S") ? 1 : 0;
                String stem = word.substring(0, word.length() - endingLength);
                stems.add(stem.equals("COL") ? "COLUMN" : stem);
            }
            String joinedStems = String.join("", stems);
            Collections.sort(stems);
            return new ParsedName(
                    name,
                    letters,
                    prefix,
                    String.join("", words),
                    joinedStems,
                    String.join("", stems),
                    computeLetterMask(joinedStems));
        }
    }

    private SettingTypoDetector() {}

    /** @throws SettingsException for the first variable that is a near miss */
    static void checkNames(Set<String> variableNames) {
        for (String name : variableNames) {
            if (SettingRegistry.isKnownVariable(name) || LIBPQ_VARIABLES.contains(name)) {
                continue;
            }
            ParsedName variable = ParsedName.parse(name);
            boolean mayHaveOwnPrefix = variable.letters().startsWith("P");
            for (Rule rule : RULES) {
                for (ParsedName setting : rule.settings()) {
                    // An entry point script may have read POSTERN_TOKEN_FILE to set POSTERN_TOKEN.
                    if ((mayHaveOwnPrefix
                                    || Integer.bitCount(setting.letterMask() ^ variable.letterMask())
                                            <= MAX_DIFFERENT_LETTERS)
                            && isNearMiss(variable, setting, rule.prefixes())
                            && !(name.equals(setting.name().concat("_FILE"))
                                    && variableNames.contains(setting.name()))) {
                        throw new SettingsException("The environment variable \"" + name
                                + "\" is not a setting. Did you mean " + setting.name() + "? Rename or unset it.");
                    }
                }
            }
        }
    }

    private static boolean isNearMiss(ParsedName variable, ParsedName setting, Set<String> prefixes) {
        // PQ_ROLE is a typo, but G_ROLE and TG_ROLE have the prefixes of other programs.
        boolean hasPrefixTypo = !setting.prefix().isEmpty()
                && variable.letters().endsWith(setting.body())
                && variable.letters().startsWith("P")
                && EditDistance.compute(variable.letters(), setting.letters(), 1) <= 1;
        boolean isLibpqStyleSynonym = variable.letters().startsWith("PG")
                && setting.name().equals(SYNONYMS.get(variable.letters().substring(2)));
        if (variable.letters().equals(setting.letters()) || hasPrefixTypo || isLibpqStyleSynonym) {
            return true;
        }
        if (!prefixes.contains(variable.prefix())) {
            return false;
        }
        if (OWN_PREFIXES.contains(variable.prefix()) && setting.name().equals(SYNONYMS.get(variable.body()))) {
            return true;
        }
        // A short name with another initial is another word: TASK_KEY is not a typo of MASK_KEY.
        boolean mayBeTypo = setting.body().length() > SHORT_NAME_LENGTH
                || OWN_PREFIXES.contains(variable.prefix())
                || variable.body().startsWith(setting.body().substring(0, 1));
        int maxEdits = setting.body().length() < LONG_NAME_LENGTH ? 1 : 2;
        return variable.sortedStems().equals(setting.sortedStems())
                || (mayBeTypo
                        && (EditDistance.compute(variable.body(), setting.body(), maxEdits) <= maxEdits
                                || EditDistance.compute(variable.stems(), setting.stems(), 1) <= 1));
    }

    private static int computeLetterMask(String text) {
        int mask = 0;
        for (int i = 0; i < text.length(); i++) {
            mask |= 1 << (text.charAt(i) % Integer.SIZE);
        }
        return mask;
    }

    private static List<String> splitWords(String name) {
        var words = new ArrayList<String>();
        int start = 0;
        for (int i = 0; i <= name.length(); i++) {
            if (i == name.length() || !Character.isLetterOrDigit(name.charAt(i))) {
                if (i > start) {
                    words.add(name.substring(start, i).toUpperCase(Locale.ROOT));
                }
                start = i + 1;
            }
        }
        return words;
    }
}
