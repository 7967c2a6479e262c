package dev.postern.util.json;

import dev.postern.util.text.TextTruncation;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Truncates strings and lists to a number of bytes in their JSON encoding. */
public final class JsonTruncation {
    private JsonTruncation() {}

    /** Returns {@code text}, or its longest prefix within {@code maxBytes} of JSON followed by an ellipsis. */
    public static @Nullable String truncateText(@Nullable String text, int maxBytes) {
        if (text == null) {
            return null;
        }
        String prefix = slicePrefix(text, 0, maxBytes);
        return prefix.length() == text.length() ? text : prefix + TextTruncation.ELLIPSIS;
    }

    /**
     * Returns the first {@code texts} within {@code maxItems} and {@code maxBytes}, followed by "..." if any are
     * omitted.
     */
    public static List<String> truncateList(List<String> texts, int maxItems, int maxBytes) {
        var includedTexts = new ArrayList<String>();
        int bytesLeft = maxBytes;
        for (String text : texts) {
            bytesLeft -= JsonWriter.measureBytes(text) + 1;
            if (bytesLeft < 0 || includedTexts.size() == maxItems) {
                includedTexts.add(TextTruncation.ELLIPSIS);
                break;
            }
            includedTexts.add(text);
        }
        return includedTexts;
    }

    /** The longest part of {@code text} from {@code start} whose encoding has at most {@code maxBytes} bytes. */
    public static String slicePrefix(String text, int start, int maxBytes) {
        return text.substring(
                start, TextTruncation.findPrefixEnd(text, start, maxBytes, JsonTruncation::countJsonBytes));
    }

    private static int countJsonBytes(int codePoint) {
        if (codePoint == '"' || codePoint == '\\' || codePoint == '\n') {
            return 2;
        }
        return codePoint < ' ' ? 6 : TextTruncation.countUtf8Bytes(codePoint);
    }
}
