package dev.postern.sql;

/**
 * Keywords and punctuation within a construct.
 *
 * <p>INVARIANT: {@code text} is a constant of this package, never caller input. It is printed verbatim.
 */
public final class KeywordNode implements AuxiliaryNode {
    private final String text;

    KeywordNode(String text) {
        this.text = text;
    }

    public String getText() {
        return text;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof KeywordNode keyword && text.equals(keyword.text);
    }

    @Override
    public int hashCode() {
        return text.hashCode();
    }

    @Override
    public String toString() {
        return text;
    }
}
