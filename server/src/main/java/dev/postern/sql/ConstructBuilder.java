package dev.postern.sql;

import dev.postern.sql.Expr.Construct;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Supplier;

/** Collects the parts of a {@link Construct} as they are parsed. */
final class ConstructBuilder {
    private final TokenStream tokens;
    private final int offset;
    private final List<Node> parts = new ArrayList<>(6);

    ConstructBuilder(TokenStream tokens) {
        this.tokens = tokens;
        this.offset = tokens.getOffset();
    }

    ConstructBuilder add(Node part) {
        parts.add(part);
        return this;
    }

    /** Consumes {@code phrase} if it is next. The node contains {@code phrase}, never the text of the input. */
    boolean accept(String phrase) {
        boolean matches = tokens.accept(phrase);
        if (matches) {
            add(new KeywordNode(phrase));
        }
        return matches;
    }

    /** Consumes the first of {@code phrases} that matches, if any. */
    boolean acceptAny(String... phrases) {
        for (String phrase : phrases) {
            if (accept(phrase)) {
                return true;
            }
        }
        return false;
    }

    ConstructBuilder expect(String... phrases) {
        if (!acceptAny(phrases)) {
            throw tokens.createUnexpectedTokenError(String.join(" or ", phrases).toUpperCase(Locale.ROOT));
        }
        return this;
    }

    ConstructBuilder parseList(Supplier<? extends Node> itemParser) {
        do {
            add(itemParser.get());
        } while (accept(","));
        return this;
    }

    /** If {@code phrase} is next, consumes it and parses one item with {@code itemParser}. */
    boolean acceptClause(String phrase, Supplier<? extends Node> itemParser) {
        boolean matches = accept(phrase);
        if (matches) {
            add(itemParser.get());
        }
        return matches;
    }

    Construct build(ConstructKind kind) {
        return new Construct(kind, parts, offset);
    }
}
