package dev.postern.sql;

import dev.postern.sql.Token.Kind;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Redacts the passwords in SQL text. An instance records those that it found, because an error may quote them.
 *
 * <p>Only constants and parameters are redacted, so a caller cannot hide a query's tables by mentioning a password.
 */
public final class PasswordRedactor {
    public static final String REDACTED = "[redacted]";

    private static final List<String> SECRET_INDICATORS =
            List.of("pass", "pwd", "secret", "token", "key", "crypt", "identified", "://", "eyj");
    /** Secrets in a URL, a connection string or JSON, and JSON Web Tokens. Group 1 is the secret value. */
    private static final List<Pattern> NON_SQL_PATTERNS = Stream.of(
                    "://[^\\s:/]*+:([^\\s/]{1,1000})(?=@)",
                    PasswordTokenFinder.SECRET_NAME_REGEX + "=(?!\\$\\d+\\b)([^\\s&'\"]++)",
                    PasswordTokenFinder.SECRET_NAME_REGEX + "\"\\s*+:\\s*+(\"(?:[^\"\\\\]++|\\\\.)*+\"?)",
                    "(?<![\\w-])(?-i)(eyJ[\\w-]++\\.[\\w-]++\\.[\\w-]*+)")
            .map(regex -> Pattern.compile(regex, Pattern.CASE_INSENSITIVE))
            .toList();

    /** A URL that is truncated before the "@", so that its password cannot be distinguished from a port. */
    private static final Pattern TRUNCATED_URL_PASSWORD = Pattern.compile("://[^\\s:/]*+:([^\\s/@]++)$");

    /** A libpq connection string may have spaces around "=". Its other keywords distinguish it from SQL. */
    private static final Pattern CONNECTION_KEYWORD =
            Pattern.compile("(?i)(?:^|\\s)(?:host|hostaddr|dbname)\\s*+=\\s*+[^\\s'$]");

    private static final Pattern CONNECTION_STRING_PASSWORD = Pattern.compile("(?i)password\\s*+=\\s*+([^\\s']++)");

    /** SQL in a comment or an error, where its start and end are unknown. */
    private static final Pattern QUOTED_SQL_PASSWORD =
            Pattern.compile("(?is)password\\s*+=?\\s*+e?('(?:[^'\\\\]++|\\\\.|'')*+'?)");

    /** Quotes double at each level of nesting. A string that would grow by more than this is redacted whole. */
    private static final long MAX_GROWTH_FACTOR = 5;

    private static final int MAX_NESTING = 6;
    private static final int MAX_RECORDED_PASSWORDS = 100;

    private final Set<String> passwords = new HashSet<>();
    private final Set<String> parameterNumbers = new HashSet<>();

    /** Returns {@code sql} with its passwords redacted. It may be invalid, or truncated anywhere by PostgreSQL. */
    public static String redactStatement(String sql) {
        return new PasswordRedactor().redactSql(sql);
    }

    public String redactSql(String sql) {
        return redactSql(sql, 0);
    }

    /** Redacts an argument or a string constant, which may itself contain SQL. */
    public String redactText(String text) {
        return redactText(text, 0);
    }

    /** Must be called after {@link #redactSql}, which finds the parameters that contain a password. */
    public @Nullable Object redactParameters(@Nullable Object parameters) {
        if (parameterNumbers.isEmpty() || !(parameters instanceof List<?> parameterValues)) {
            return parameters;
        }
        var redactedValues = new ArrayList<@Nullable Object>();
        for (Object value : parameterValues) {
            redactedValues.add(
                    parameterNumbers.contains(Integer.toString(redactedValues.size() + 1))
                            ? redactValue(value)
                            : value);
        }
        return redactedValues;
    }

    public @Nullable Object redactProperty(String name, @Nullable Object value) {
        return PasswordTokenFinder.isSecretName(name) ? redactValue(value) : value;
    }

    /** Redacts the passwords recorded so far from {@code error}, so it must be called last. */
    public String redactError(String error) {
        if (passwords.size() > MAX_RECORDED_PASSWORDS) {
            return REDACTED;
        }
        String text = error;
        Stream<String> longestFirst = passwords.stream()
                .sorted(Comparator.comparingInt(String::length).reversed());
        for (String value : longestFirst.filter(password -> !password.isBlank()).toList()) {
            // A short password also occurs inside other words, where redacting it would reveal its characters.
            text = value.length() > 5
                    ? text.replace(value, REDACTED)
                    : text.replaceAll("(?<!\\w)" + Pattern.quote(value) + "(?!\\w)", REDACTED);
        }
        return redactFreeText(text);
    }

    private @Nullable Object redactValue(@Nullable Object value) {
        if (value == null) {
            return null;
        }
        passwords.add(value.toString());
        return REDACTED;
    }

    private String redactText(String text, int depth) {
        if (!hasSecretIndicator(text)) {
            return text;
        }
        String redacted = depth > MAX_NESTING ? redactFreeText(text) : redactNonSqlSyntax(redactSql(text, depth + 1));
        return CONNECTION_KEYWORD.matcher(redacted).find()
                ? redactMatches(CONNECTION_STRING_PASSWORD, redacted)
                : redacted;
    }

    private String redactSql(String sql, int depth) {
        if (!hasSecretIndicator(sql)) {
            return sql;
        }
        var tokens = TokenizedStatement.tokenizeLeniently(sql);
        BitSet secretIndexes = PasswordTokenFinder.findPasswordTokens(tokens);
        var result = new StringBuilder();
        int copiedLength = 0;
        for (int i = 0; i < tokens.size(); i++) {
            Token token = tokens.get(i);
            String source = sql.substring(token.start(), token.end());
            result.append(redactFreeText(sql.substring(copiedLength, token.start())));
            copiedLength = token.end();
            if (secretIndexes.get(i) && token.kind() == Kind.PARAMETER) {
                parameterNumbers.add(token.value().replaceFirst("^0+", ""));
                result.append(source);
            } else if (secretIndexes.get(i)) {
                passwords.addAll(List.of(token.value(), source));
                boolean continues =
                        i > 0 && secretIndexes.get(i - 1) && tokens.get(i - 1).end() == token.start();
                result.append(continues ? "" : '\'' + REDACTED + '\'');
            } else {
                result.append(token.isString() ? redactStringToken(token, source, depth) : source);
            }
        }
        return result.toString();
    }

    private String redactStringToken(Token string, String source, int depth) {
        if (source.substring(1).equals(string.value())) {
            return redactUnterminatedString(source, depth);
        }
        String value = redactText(string.value(), depth);
        if (value.equals(string.value())) {
            return source;
        }
        if (value.length() > MAX_GROWTH_FACTOR * source.length()) {
            return '\'' + REDACTED + '\'';
        }
        if (source.startsWith("$")) {
            String tag = source.substring(0, source.indexOf('$', 1) + 1);
            return tag + value + tag;
        }
        return '\'' + value.replace("'", "''") + '\'';
    }

    /** The quotes in an unterminated string are still doubled or escaped, which would hide a nested literal. */
    private String redactUnterminatedString(String source, int depth) {
        boolean isQuoted = source.charAt(0) == '\'';
        String body = source.substring(1);
        String decoded = isQuoted ? body.replace("''", "'").replace("\\'", "'") : body;
        String redacted = redactText(redactMatches(TRUNCATED_URL_PASSWORD, decoded), depth);
        if (redacted.equals(decoded)) {
            return source;
        }
        return redacted.length() > MAX_GROWTH_FACTOR * source.length()
                ? '\'' + REDACTED + '\''
                : source.charAt(0) + (isQuoted ? redacted.replace("'", "''") : redacted);
    }

    private String redactFreeText(String text) {
        return hasSecretIndicator(text) ? redactNonSqlSyntax(redactMatches(QUOTED_SQL_PASSWORD, text)) : text;
    }

    private String redactNonSqlSyntax(String text) {
        String result = text;
        for (Pattern pattern : NON_SQL_PATTERNS) {
            result = redactMatches(pattern, result);
        }
        return result;
    }

    private String redactMatches(Pattern pattern, String text) {
        return pattern.matcher(text).replaceAll(match -> Matcher.quoteReplacement(redactMatch(match)));
    }

    private String redactMatch(MatchResult match) {
        String value = match.group(1);
        String quote = value.startsWith("'") || value.startsWith("\"") ? value.substring(0, 1) : "";
        passwords.add(value.replaceAll("^['\"]|['\"]$", ""));
        return match.group().substring(0, match.start(1) - match.start()) + quote + REDACTED + quote;
    }

    /** A fast pre-check, so that most statements are not tokenized again. */
    static boolean hasSecretIndicator(String text) {
        String lowerCaseText = text.toLowerCase(Locale.ROOT);
        for (String indicator : SECRET_INDICATORS) {
            if (lowerCaseText.contains(indicator)) {
                return true;
            }
        }
        return false;
    }
}
