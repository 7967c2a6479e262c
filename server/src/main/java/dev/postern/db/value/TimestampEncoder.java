package dev.postern.db.value;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.time.LocalDate;

/**
 * Converts the server's ISO text, {@code 2025-03-01 08:00:00.5+08 BC}, to {@code 2025-03-01T08:00:00.5+08:00 BC},
 * which PostgreSQL reads back as the same instant. Does not use the JVM's clock or time zone.
 */
final class TimestampEncoder {
    private static final int SECONDS_PER_DAY = 86_400;

    /** PostgreSQL prints larger offsets for a POSIX time zone, but rejects them as input. */
    private static final int MAX_OFFSET_SECONDS = 16 * 3600 - 1;

    private static final byte[] BC = " BC".getBytes(UTF_8);

    private TimestampEncoder() {}

    static void writeLocal(JsonBuffer json, byte[] text, int start, int end) {
        int spaceIndex = findIsoDateEnd(text, start, end);
        if (spaceIndex < 0) {
            json.appendString(text, start, end);
        } else {
            json.append('"')
                    .append(text, start, spaceIndex)
                    .append('T')
                    .append(text, spaceIndex + 1, end)
                    .append('"');
        }
    }

    /** Keeps the session's offset, or converts to UTC if the offset has seconds, which RFC 3339 cannot express. */
    static void writeWithOffset(JsonBuffer json, byte[] text, int start, int end) {
        int spaceIndex = findIsoDateEnd(text, start, end);
        if (spaceIndex < 0) {
            json.appendString(text, start, end);
            return;
        }
        boolean isBc = text[end - 1] == 'C';
        int fractionIndex = spaceIndex + 9;
        int signIndex = fractionIndex;
        while (text[signIndex] != '+' && text[signIndex] != '-') {
            signIndex++;
        }
        int offsetEnd = isBc ? end - BC.length : end;
        int offsetSeconds = parseSeconds(text, signIndex + 1, offsetEnd);
        if (offsetSeconds != 0 && offsetSeconds % 60 == 0 && offsetSeconds <= MAX_OFFSET_SECONDS) {
            json.append('"').append(text, start, spaceIndex).append('T').append(text, spaceIndex + 1, signIndex + 3);
            writeDigits(json.append(':'), offsetSeconds / 60 % 60, 2);
            json.append(text, offsetEnd, end).append('"');
            return;
        }
        int utcSecondOfDay = parseSeconds(text, spaceIndex + 1, fractionIndex)
                + (text[signIndex] == '-' ? offsetSeconds : -offsetSeconds);
        int dayShift = Math.floorDiv(utcSecondOfDay, SECONDS_PER_DAY);

        json.append('"');
        if (dayShift == 0) {
            json.append(text, start, spaceIndex);
        } else {
            LocalDate date = parseDate(text, start, spaceIndex, isBc).plusDays(dayShift);
            isBc = date.getYear() <= 0;
            writeDigits(json, isBc ? 1 - date.getYear() : date.getYear(), 4);
            writeDigits(json.append('-'), date.getMonthValue(), 2);
            writeDigits(json.append('-'), date.getDayOfMonth(), 2);
            utcSecondOfDay -= dayShift * SECONDS_PER_DAY;
        }
        writeDigits(json.append('T'), utcSecondOfDay / 3600, 2);
        writeDigits(json.append(':'), utcSecondOfDay / 60 % 60, 2);
        writeDigits(json.append(':'), utcSecondOfDay % 60, 2);
        json.append(text, fractionIndex, signIndex).append('Z');
        if (isBc) {
            json.append(BC);
        }
        json.append('"');
    }

    /**
     * Returns -1 for infinity, or for non-ISO text after SET DateStyle in write mode. Such values are not converted.
     */
    private static int findIsoDateEnd(byte[] text, int start, int end) {
        int spaceIndex = start;
        while (spaceIndex < end && text[spaceIndex] != ' ') {
            spaceIndex++;
        }
        return (spaceIndex < end
                        && spaceIndex - start >= 10
                        && text[spaceIndex - 3] == '-'
                        && text[spaceIndex - 6] == '-')
                ? spaceIndex
                : -1;
    }

    private static LocalDate parseDate(byte[] text, int start, int end, boolean isBc) {
        int year = parseDigits(text, start, end - 6);
        return LocalDate.of(
                isBc ? 1 - year : year, parseDigits(text, end - 5, end - 3), parseDigits(text, end - 2, end));
    }

    /** Parses {@code 08}, {@code 08:30} or {@code 08:30:15}. The hours of an offset can have three digits. */
    private static int parseSeconds(byte[] text, int start, int end) {
        int endOfHours = start + 2 < end && text[start + 2] != ':' ? start + 3 : start + 2;
        int seconds = parseDigits(text, start, endOfHours) * 3600;
        for (int index = endOfHours + 1, secondsPerUnit = 60; index < end; index += 3, secondsPerUnit /= 60) {
            seconds += parseDigits(text, index, index + 2) * secondsPerUnit;
        }
        return seconds;
    }

    private static int parseDigits(byte[] text, int start, int end) {
        int number = 0;
        for (int index = start; index < end; index++) {
            number = 10 * number + text[index] - '0';
        }
        return number;
    }

    private static void writeDigits(JsonBuffer json, int number, int minDigits) {
        if (number > 9 || minDigits > 1) {
            writeDigits(json, number / 10, minDigits - 1);
        }
        json.append('0' + number % 10);
    }
}
