package dev.postern.catalog.search;

import dev.postern.catalog.Catalog;
import dev.postern.catalog.Relation;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A complete catalog with its search index and join graph. Both are built lazily, once. Thread-safe. */
public final class CatalogSnapshot {
    private final Catalog catalog;
    private @Nullable SearchIndex searchIndex;
    private @Nullable JoinGraph joinGraph;

    public CatalogSnapshot(Catalog catalog) {
        this.catalog = catalog;
    }

    public Catalog getCatalog() {
        return catalog;
    }

    /** Builds the search index and the join graph eagerly, so that later calls do not wait for them. */
    public void buildIndexes() {
        var _ = getSearchIndex();
        var _ = getJoinGraph();
    }

    public synchronized SearchIndex getSearchIndex() {
        if (searchIndex == null) {
            searchIndex = new SearchIndex(catalog);
        }
        return searchIndex;
    }

    /** Connects the other {@code tables} to the first. A table that is listed twice is joined to itself. */
    public JoinPath findJoinPath(List<Relation> tables) {
        return new JoinPathFinder(getJoinGraph(), tables).findJoinPath();
    }

    private synchronized JoinGraph getJoinGraph() {
        if (joinGraph == null) {
            joinGraph = new JoinGraph(catalog);
        }
        return joinGraph;
    }
}
