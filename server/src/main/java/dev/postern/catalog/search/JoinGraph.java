package dev.postern.catalog.search;

import dev.postern.catalog.Catalog;
import dev.postern.catalog.ForeignKey;
import dev.postern.catalog.Relation;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** The tables that the role can read, and the foreign keys between them. A partitioned table is one node. */
final class JoinGraph {
    static final int UNREACHABLE = Integer.MAX_VALUE / 64;

    private static final int MIN_HUB_CHILD_COUNT = 4;

    /** A foreign key from {@code child} to {@code parent}. {@code id} is unique within the graph. */
    record Edge(int id, int child, int parent, ForeignKey key) {
        int getOppositeNode(int node) {
            return node == child ? parent : child;
        }
    }

    private final Catalog catalog;
    private final List<Relation> relations = new ArrayList<>();
    private final Map<Long, Integer> nodesByOid = new HashMap<>();
    private final List<List<Edge>> edgesByNode = new ArrayList<>();
    private final int[][] neighbours;
    private final boolean[] hubs;

    JoinGraph(Catalog catalog) {
        this.catalog = catalog;
        for (Relation relation : catalog.listTopLevelRelations()) {
            if (relation.isReadable()) {
                nodesByOid.put(relation.oid(), relations.size());
                relations.add(relation);
                edgesByNode.add(new ArrayList<>(2));
            }
        }
        var addedKeys = new HashSet<List<ForeignKey.KeyColumns>>();
        for (ForeignKey declaredKey : catalog.getForeignKeys()) {
            ForeignKey key = nodesByOid.containsKey(declaredKey.from().relationOid())
                    ? declaredKey
                    : declaredKey.toPartitionRootKey();
            Integer child = nodesByOid.get(key.from().relationOid());
            Integer parent = nodesByOid.get(key.to().relationOid());
            if (child != null && parent != null && addedKeys.add(List.of(key.from(), key.to()))) {
                var edge = new Edge(addedKeys.size(), child, parent, key);
                edgesByNode.get(child).add(edge);
                if (!child.equals(parent)) {
                    edgesByNode.get(parent).add(edge);
                }
            }
        }
        neighbours = new int[relations.size()][];
        Arrays.setAll(
                neighbours,
                node -> edgesByNode.get(node).stream()
                        .mapToInt(edge -> edge.getOppositeNode(node))
                        .toArray());
        hubs = findHubs();
    }

    /** A hub, such as a tenants table, is referenced by a majority of the tables in its connected component. */
    private boolean[] findHubs() {
        var hubFlags = new boolean[relations.size()];
        int[] componentSizes = new int[relations.size()];
        int[] hopCounts = createHopCountArray();
        int[] queue = new int[relations.size()];
        for (int node = 0; node < hubFlags.length; node++) {
            if (hopCounts[node] == UNREACHABLE) {
                int componentSize = visitBreadthFirst(node, hopCounts, queue);
                for (int i = 0; i < componentSize; i++) {
                    componentSizes[queue[i]] = componentSize;
                }
            }
            int minChildCount = Math.max(MIN_HUB_CHILD_COUNT, componentSizes[node] / 2 + 1);
            hubFlags[node] = neighbours[node].length >= minChildCount && countChildren(node) >= minChildCount;
        }
        return hubFlags;
    }

    private long countChildren(int node) {
        return edgesByNode.get(node).stream()
                .mapToInt(Edge::child)
                .filter(child -> child != node)
                .distinct()
                .count();
    }

    /** The minimum number of joins from {@code start} to each node, or {@link #UNREACHABLE}. */
    int[] computeHopCounts(int start) {
        int[] hopCounts = createHopCountArray();
        var _ = visitBreadthFirst(start, hopCounts, new int[hopCounts.length]);
        return hopCounts;
    }

    private int[] createHopCountArray() {
        int[] hopCounts = new int[relations.size()];
        Arrays.fill(hopCounts, UNREACHABLE);
        return hopCounts;
    }

    /** Fills {@code hopCounts} and returns the number of visited nodes, which are at the start of {@code queue}. */
    private int visitBreadthFirst(int start, int[] hopCounts, int[] queue) {
        int visitedCount = 0;
        hopCounts[start] = 0;
        queue[visitedCount++] = start;
        for (int i = 0; i < visitedCount; i++) {
            for (int neighbour : neighbours[queue[i]]) {
                if (hopCounts[neighbour] == UNREACHABLE) {
                    hopCounts[neighbour] = hopCounts[queue[i]] + 1;
                    queue[visitedCount++] = neighbour;
                }
            }
        }
        return visitedCount;
    }

    Optional<Integer> findNode(Relation relation) {
        return Optional.ofNullable(
                nodesByOid.get(catalog.findPartitionRoot(relation).oid()));
    }

    Relation getRelation(int node) {
        return relations.get(node);
    }

    List<Edge> getEdges(int node) {
        return edgesByNode.get(node);
    }

    boolean isHub(int node) {
        return hubs[node];
    }
}
