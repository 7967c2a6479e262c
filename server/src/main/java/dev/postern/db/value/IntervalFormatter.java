package dev.postern.db.value;

import java.util.StringJoiner;

/**
 * Converts interval output of {@code IntervalStyle = sql_standard} to the {@code postgres} style. {@code
 * SessionSettings} does not override that style, because it is the only one that also changes how input is parsed.
 */
final class IntervalFormatter {
    private IntervalFormatter() {}

    /** Text that is already in the {@code postgres} style is returned unchanged. */
    static String toPostgresStyle(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (Character.isLetter(text.charAt(i))) {
                return text;
            }
        }
        var output = new StringJoiner(" ");
        boolean isNegative = false;
        boolean followsNegative = false;
        for (String field : text.split(" ", -1)) {
            // A field without a sign has the sign of the first field.
            boolean hasSign = field.startsWith("-") || field.startsWith("+");
            isNegative = hasSign ? field.startsWith("-") : isNegative;
            String digits = hasSign ? field.substring(1) : field;
            String sign = isNegative ? "-" : "";
            int dashIndex = digits.indexOf('-');
            if (dashIndex > 0) {
                followsNegative = addUnit(output, sign + digits.substring(0, dashIndex), "year", followsNegative);
                followsNegative = addUnit(output, sign + digits.substring(dashIndex + 1), "mon", followsNegative);
            } else if (!digits.contains(":")) {
                followsNegative = addUnit(output, sign + digits, "day", followsNegative);
            } else if (!digits.equals("0:00:00")) {
                output.add(
                        (followsNegative && !isNegative ? "+" : sign) + (digits.charAt(1) == ':' ? "0" : "") + digits);
            }
        }
        return output.setEmptyValue("00:00:00").toString();
    }

    /** Adds a nonzero count with its unit. Returns whether the last field of {@code output} is negative. */
    private static boolean addUnit(StringJoiner output, String countText, String unit, boolean followsNegative) {
        long count = Long.parseLong(countText);
        if (count == 0) {
            return followsNegative;
        }
        output.add((followsNegative && count > 0 ? "+" : "") + count + " " + unit + (count == 1 ? "" : "s"));
        return count < 0;
    }
}
