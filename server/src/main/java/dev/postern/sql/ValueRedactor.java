package dev.postern.sql;

import dev.postern.util.text.TextTruncation;
import java.util.Arrays;
import java.util.regex.MatchResult;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Redacts passwords in a result value that may contain statement text: nested, concatenated or truncated. */
public final class ValueRedactor {
    /** A string in JSON, an element of an array or a field of a row. A truncated one has no closing quote. */
    private static final Pattern QUOTED_ELEMENT = Pattern.compile("(?s)\"((?:[^\"\\\\]++|\\\\.|\"\")*+)(\"?)");

    private static final Pattern ESCAPE = Pattern.compile("(?s)\\\\u(\\p{XDigit}{4})|\\\\(.)|\"\"");

    /** After a truncated statement, the quotes of the next one in a concatenation are inverted. */
    private static final Pattern STATEMENT_START =
            Pattern.compile("(?i)(?=(?:alter|create|insert|update|delete|select|call|do)\\s)");

    private static final Pattern CONTEXT_FRAME = Pattern.compile("(?<=\\n)(?=SQL |PL/pgSQL )");

    private static final String REMAINDER_REDACTED = PasswordRedactor.REDACTED + TextTruncation.ELLIPSIS;
    private static final int MAX_DEPTH = 8;

    private ValueRedactor() {}

    public static String redactText(String value) {
        return redactText(value, 0);
    }

    /** Redacts the quoted elements of JSON or an array, and keeps its syntax valid. */
    public static String redactElements(String value) {
        return redactElements(value, 0);
    }

    /** Redacts an error's context, where PostgreSQL puts SQL in double quotes without escaping those inside it. */
    public static String redactContext(String context) {
        return CONTEXT_FRAME
                .splitAsStream(context)
                .map(frame -> {
                    int start = frame.indexOf('"') + 1;
                    int end = frame.stripTrailing().endsWith("\"") ? frame.lastIndexOf('"') : frame.length();
                    return start > end
                            ? redactText(frame)
                            : redactText(frame.substring(0, start))
                                    + redactText(frame.substring(start, end))
                                    + frame.substring(end);
                })
                .collect(Collectors.joining());
    }

    private static String redactText(String value, int depth) {
        if (!PasswordRedactor.hasSecretIndicator(value)) {
            return value;
        }
        if (depth > MAX_DEPTH) {
            return PasswordRedactor.REDACTED;
        }
        if (isStructured(value)) {
            return redactElements(value, depth);
        }
        var redactor = new PasswordRedactor();
        String asOneStatement = redactor.redactText(value);
        String asConcatenation =
                STATEMENT_START.splitAsStream(value).map(redactor::redactText).collect(Collectors.joining());
        if (removeQuotes(asOneStatement).equals(removeQuotes(asConcatenation))
                && redactElements(asOneStatement, depth).equals(asOneStatement)) {
            return asOneStatement;
        }
        // The two interpretations end a literal at different offsets, so nothing after the first password is safe.
        int safeLength = Stream.of(asOneStatement, asConcatenation, redactElements(value, depth))
                .mapToInt(redacted -> Arrays.mismatch(value.toCharArray(), redacted.toCharArray()))
                .filter(index -> index >= 0)
                .min()
                .orElse(0);
        return value.substring(0, safeLength) + REMAINDER_REDACTED;
    }

    /** Whether the value is JSON, an array or a row as text, with all its SQL inside quoted elements. */
    private static boolean isStructured(String value) {
        String syntax = QUOTED_ELEMENT.matcher(value).replaceAll("");
        return "{[(\"".indexOf(value.charAt(0)) >= 0
                && !PasswordRedactor.hasSecretIndicator(syntax)
                && syntax.chars().noneMatch(c -> c == '\'' || c == '$' || c == '=');
    }

    private static String redactElements(String value, int depth) {
        return QUOTED_ELEMENT.matcher(value).replaceAll(match -> Matcher.quoteReplacement(redactElement(match, depth)));
    }

    private static String redactElement(MatchResult element, int depth) {
        String decoded =
                ESCAPE.matcher(element.group(1)).replaceAll(match -> Matcher.quoteReplacement(decodeEscape(match)));
        String redacted = redactText(decoded, depth + 1);
        if (redacted.equals(decoded)) {
            return element.group();
        }
        // Only JSON escapes control characters, and it never contains one unescaped.
        boolean escapesControls = element.group().chars().noneMatch(c -> c < ' ');
        var encoded = new StringBuilder("\"");
        for (int i = 0; i < redacted.length(); i++) {
            char c = redacted.charAt(i);
            if (c < ' ' && escapesControls) {
                encoded.append("\\u%04x".formatted((int) c));
            } else {
                encoded.append(c == '"' || c == '\\' ? "\\" : "").append(c);
            }
        }
        return encoded.append(element.group(2)).toString();
    }

    private static String decodeEscape(MatchResult escape) {
        if (escape.group(1) != null) {
            return Character.toString(Integer.parseInt(escape.group(1), 16));
        }
        String escaped = escape.group(2) == null ? "\"" : escape.group(2);
        int controlIndex = "bfnrt".indexOf(escaped);
        return controlIndex < 0 ? escaped : "\b\f\n\r\t".substring(controlIndex, controlIndex + 1);
    }

    private static String removeQuotes(String text) {
        return text.replace("'", "");
    }
}
