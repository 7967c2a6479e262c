package dev.postern.analyzer;

import dev.postern.sql.QualifiedName;
import java.util.List;

/** A name that cannot be resolved. INVARIANT: hidden and nonexistent objects cause identical exceptions. */
public final class UnresolvedNameException extends AnalysisException {
    private final transient QualifiedName name;
    private final transient List<NameCandidate> candidates;

    UnresolvedNameException(Kind kind, QualifiedName name, List<NameCandidate> candidates) {
        super(kind, name.offset(), "cannot resolve the name " + name);
        this.name = name;
        this.candidates = List.copyOf(candidates);
    }

    public QualifiedName getName() {
        return name;
    }

    /** The columns or the FROM items in scope, innermost first. Empty for a relation or a function. */
    public List<NameCandidate> getCandidates() {
        return candidates;
    }
}
