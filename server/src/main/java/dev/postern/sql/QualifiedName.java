package dev.postern.sql;

import java.util.List;
import java.util.stream.Collectors;

/** A name with its qualifiers, each part folded and truncated as PostgreSQL does. */
public record QualifiedName(List<String> parts, int offset) {
    public QualifiedName {
        parts = List.copyOf(parts);
    }

    public static QualifiedName of(int offset, String... parts) {
        return new QualifiedName(List.of(parts), offset);
    }

    public String getLastPart() {
        return parts.getLast();
    }

    public boolean isQualified() {
        return parts.size() > 1;
    }

    /** All but the last part. */
    public QualifiedName getQualifier() {
        return new QualifiedName(parts.subList(0, parts.size() - 1), offset);
    }

    /** The name in SQL syntax, quoted only where necessary. */
    @Override
    public String toString() {
        return parts.stream().map(SqlQuoting::quoteIdentifier).collect(Collectors.joining("."));
    }
}
