package dev.postern.problem;

import dev.postern.util.text.TextTruncation;
import java.util.ArrayList;
import java.util.List;
import java.util.TreeMap;
import java.util.function.UnaryOperator;
import tools.jackson.core.io.JsonStringEncoder;

/**
 * The notices and warnings that PostgreSQL sent for one statement and its commit, in bounded memory.
 *
 * <p>INVARIANT: a notice never displaces a warning, and every omitted message is counted.
 */
public final class Notices {
    /** Applies to warnings and to other notices separately. */
    private static final int MAX_COUNT = 50;

    private static final int MAX_TEXT_LENGTH = 2000;

    /** A very small {@code PG_MAX_RESULT_BYTES} must not hide a warning. */
    private static final int MIN_BYTES = 256;

    /** Reserved for the brackets and the entry that counts the omitted messages. */
    private static final int SUMMARY_BYTES = 80;

    private static final String PRIVILEGE_NOT_REVOKED = "01006";
    private static final String PRIVILEGE_NOT_GRANTED = "01007";

    private record Notice(boolean isWarning, String text) {}

    private final List<Notice> retainedNotices = new ArrayList<>();
    private long warningCount;
    private long otherCount;
    private boolean hasPrivilegeWarning;

    public synchronized void add(String severity, String sqlState, String text) {
        boolean isWarning = severity.equals("WARNING");
        hasPrivilegeWarning |= sqlState.equals(PRIVILEGE_NOT_GRANTED) || sqlState.equals(PRIVILEGE_NOT_REVOKED);
        if ((isWarning ? ++warningCount : ++otherCount) <= MAX_COUNT) {
            retainedNotices.add(
                    new Notice(isWarning, TextTruncation.truncate(severity + ": " + text, MAX_TEXT_LENGTH)));
        }
    }

    /** Whether a GRANT or REVOKE skipped a privilege. PostgreSQL reports such a statement as successful. */
    public synchronized boolean hasPrivilegeWarning() {
        return hasPrivilegeWarning;
    }

    /** A copy with {@code mapper} applied to each message. */
    public synchronized Notices mapText(UnaryOperator<String> mapper) {
        var copy = new Notices();
        retainedNotices.forEach(
                notice -> copy.retainedNotices.add(new Notice(notice.isWarning(), mapper.apply(notice.text()))));
        copy.warningCount = warningCount;
        copy.otherCount = otherCount;
        copy.hasPrivilegeWarning = hasPrivilegeWarning;
        return copy;
    }

    /** The messages that fit in a JSON array of {@code maxBytes}, in order of arrival, then a count of the others. */
    public synchronized List<String> format(int maxBytes) {
        if (retainedNotices.isEmpty()) {
            return List.of();
        }
        int availableBytes = Math.max(maxBytes, MIN_BYTES) - SUMMARY_BYTES;
        var textsByIndex = new TreeMap<Integer, String>();
        int remainingBytes = availableBytes;
        long omittedWarningCount = warningCount;
        long omittedCount = warningCount + otherCount;
        for (int index : listIndexesByPriority()) {
            Notice notice = retainedNotices.get(index);
            String text = truncateToBytes(notice.text(), availableBytes);
            remainingBytes -= measureEntry(text);
            if (remainingBytes < 0) {
                break;
            }
            textsByIndex.put(index, text);
            omittedCount--;
            omittedWarningCount -= notice.isWarning() ? 1 : 0;
        }
        var texts = new ArrayList<>(textsByIndex.values());
        if (omittedCount > 0) {
            texts.add("Messages omitted: " + omittedCount + " (warnings: " + omittedWarningCount + ")");
        }
        return List.copyOf(texts);
    }

    private List<Integer> listIndexesByPriority() {
        var indexes = new ArrayList<Integer>();
        int retainedWarningCount = 0;
        for (int index = 0; index < retainedNotices.size(); index++) {
            indexes.add(retainedNotices.get(index).isWarning() ? retainedWarningCount++ : index, index);
        }
        return indexes;
    }

    private static String truncateToBytes(String text, int maxBytes) {
        String truncated = text;
        for (int maxLength = maxBytes * 3 / 4; measureEntry(truncated) > maxBytes; maxLength = maxLength * 3 / 4) {
            truncated = TextTruncation.truncate(text, maxLength);
        }
        return truncated;
    }

    /** Includes the quotes and a comma. */
    private static int measureEntry(String text) {
        return JsonStringEncoder.getInstance().quoteAsUTF8(text).length + 3;
    }
}
