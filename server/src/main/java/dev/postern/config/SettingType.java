package dev.postern.config;

import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/**
 * Parses the text of a setting into its value.
 *
 * @param description completes the error message "NAME must be ..."
 * @param parser throws IllegalArgumentException for invalid text
 */
public record SettingType<T>(String description, Function<String, T> parser) {
    private static final Pattern DURATION_PATTERN = Pattern.compile("(\\d{1,9}(?:\\.\\d+)?) *([a-z]*)");
    private static final Pattern LIST_ENTRY = Pattern.compile("(?:\"[^\"]*+\"|[^\\s\\h,\\x00])++");

    /**
     * Terminates each entry of a TOML array. An environment variable cannot contain it, and it prevents
     * {@link #stripSpacesAndQuotes} from removing the quotes of a single entry.
     */
    static final String ENTRY_TERMINATOR = "\0";

    static final SettingType<String> TEXT = new SettingType<>("text", text -> text);
    static final SettingType<Path> PATH = new SettingType<>("a path", SettingType::parsePath);
    static final SettingType<Boolean> BOOLEAN = new SettingType<>("true or false", SettingType::parseBoolean);
    static final SettingType<List<String>> LIST = new SettingType<>("a list", SettingType::parseList);
    static final SettingType<List<String>> SECRET_LIST = new SettingType<>("a list", SettingType::parseSecretList);
    static final SettingType<String> LINES =
            new SettingType<>("text or a list", text -> text.replace(ENTRY_TERMINATOR, "\n"));
    public static final SettingType<Duration> DURATION =
            new SettingType<>("a duration, such as 500, 5s or 2h", SettingType::parseDuration);

    static SettingType<Integer> integerInRange(int min, int max) {
        return new SettingType<>("a whole number from " + min + " to " + max, text -> {
            int number = Integer.parseInt(text);
            checkArgument(number >= min && number <= max);
            return number;
        });
    }

    /** Accepts one of {@code choices}, ignoring case. */
    static SettingType<String> oneOf(String... choices) {
        return new SettingType<>("one of " + String.join(", ", choices), text -> {
            String lowerCaseText = toLowerCase(text);
            checkArgument(List.of(choices).contains(lowerCaseText));
            return lowerCaseText;
        });
    }

    /** Expands a leading {@code ~} to the home directory, because an MCP client starts Postern without a shell. */
    public static Path parsePath(String text) {
        boolean isHomeRelative = text.equals("~") || text.startsWith("~/") || text.startsWith("~\\");
        String home = System.getenv().getOrDefault("HOME", System.getProperty("user.home"));
        return Path.of(isHomeRelative ? home + text.substring(1) : text);
    }

    boolean isList() {
        return equals(LIST) || equals(SECRET_LIST) || equals(LINES);
    }

    /** Removes surrounding whitespace and one pair of quotes, which env files and pasted values often include. */
    static String stripSpacesAndQuotes(String text) {
        String strippedText = text.strip();
        boolean isQuoted = strippedText.length() > 1
                && (strippedText.charAt(0) == '"' || strippedText.charAt(0) == '\'')
                && strippedText.indexOf(strippedText.charAt(0), 1) == strippedText.length() - 1;
        return isQuoted ? strippedText.substring(1, strippedText.length() - 1).strip() : strippedText;
    }

    private static String toLowerCase(String text) {
        return text.toLowerCase(Locale.ROOT);
    }

    private static boolean parseBoolean(String text) {
        String lowerCaseText = toLowerCase(text);
        checkArgument(List.of("true", "1", "false", "0").contains(lowerCaseText));
        return lowerCaseText.equals("true") || lowerCaseText.equals("1");
    }

    /** Entries keep their double quotes, inside which a comma or a space is part of a name. */
    private static List<String> parseList(String text) {
        var entries = new ArrayList<String>();
        for (Matcher entry = LIST_ENTRY.matcher(text); entry.find(); ) {
            entries.add(entry.group());
        }
        checkArgument(!entries.isEmpty());
        return List.copyOf(entries);
    }

    /** Does not split at spaces: each word of a secret would otherwise be accepted as a key. */
    private static List<String> parseSecretList(String text) {
        return Stream.of(text.split(text.endsWith(ENTRY_TERMINATOR) ? ENTRY_TERMINATOR : "[,\\n]", -1))
                .map(SettingType::stripSpacesAndQuotes)
                .filter(secret -> !secret.isEmpty())
                .toList();
    }

    private static Duration parseDuration(String text) {
        Matcher matcher = DURATION_PATTERN.matcher(toLowerCase(text));
        checkArgument(matcher.matches());
        long unitMillis = switch (matcher.group(2)) {
            case "", "ms" -> 1;
            case "s", "sec" -> 1_000;
            case "m", "min" -> 60_000;
            case "h" -> 3_600_000;
            case "d" -> 86_400_000;
            default -> throw new IllegalArgumentException();
        };
        long millis = Math.round(Double.parseDouble(matcher.group(1)) * unitMillis);
        checkArgument(millis > 0);
        return Duration.ofMillis(millis);
    }

    private static void checkArgument(boolean isValid) {
        if (!isValid) {
            throw new IllegalArgumentException();
        }
    }
}
