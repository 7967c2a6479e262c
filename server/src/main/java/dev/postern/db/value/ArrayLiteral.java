package dev.postern.db.value;

import java.util.List;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** Formats and parses PostgreSQL array literals, such as {@code [0:1]={a,"b c"}}. */
public final class ArrayLiteral {
    private ArrayLiteral() {}

    interface Visitor {
        void visitElement(@Nullable String text);

        default void startArray() {}

        default void endArray() {}
    }

    /** Formats {@code elements}, each a nested list, null, or a value that is written with {@code toString}. */
    public static String formatLiteral(List<? extends @Nullable Object> elements) {
        var literal = new StringJoiner(",", "{", "}");
        for (Object element : elements) {
            literal.add(
                    switch (element) {
                        case null -> "NULL";
                        case List<?> nestedList -> formatLiteral(nestedList);
                        default ->
                            '"' + element.toString().replace("\\", "\\\\").replace("\"", "\\\"") + '"';
                    });
        }
        return literal.toString();
    }

    /** Parses a literal in the server's output format. Ignores the array bounds. */
    static void parseLiteral(String literal, char delimiter, Visitor visitor) {
        int position = literal.indexOf('{');
        while (position < literal.length()) {
            char character = literal.charAt(position++);
            if (character == '{') {
                visitor.startArray();
            } else if (character == '}') {
                visitor.endArray();
            } else if (character == '"') {
                var text = new StringBuilder();
                for (; literal.charAt(position) != '"'; position++) {
                    text.append(literal.charAt(literal.charAt(position) == '\\' ? ++position : position));
                }
                position++;
                visitor.visitElement(text.toString());
            } else if (character != delimiter) {
                int start = position - 1;
                while (literal.charAt(position) != delimiter && literal.charAt(position) != '}') {
                    position++;
                }
                String text = literal.substring(start, position);
                visitor.visitElement(text.equals("NULL") ? null : text);
            }
        }
    }
}
