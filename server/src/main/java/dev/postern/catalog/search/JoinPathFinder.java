package dev.postern.catalog.search;

import dev.postern.catalog.Relation;
import dev.postern.catalog.search.JoinGraph.Edge;
import dev.postern.catalog.search.JoinPath.Alternative;
import dev.postern.catalog.search.JoinPath.Step;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Finds a low-cost tree of foreign keys that connects the requested tables. Starting from a few nodes, it repeatedly
 * adds the cheapest path to the nearest unconnected table. The optimal tree is too expensive to compute for more than
 * two tables.
 *
 * <p>A join through a shared parent pairs all of the parent's child rows in both tables: customers with all films of
 * their store, instead of the films that they rented. Such a join has a small extra cost, which breaks ties, or a large
 * extra cost if the parent is a hub.
 */
final class JoinPathFinder {
    private static final int JOIN_COST = 4;
    private static final int SHARED_PARENT_COST = 1;
    private static final int SHARED_HUB_COST = 10 * JOIN_COST;

    private static final int MAX_START_NODES_PER_KIND = 3;
    private static final int MAX_REPLACED_EDGES = 8;
    private static final int MAX_ALTERNATIVES = 3;

    /** The last node of a candidate path that starts at the tree. */
    private record PathNode(
            int node,
            boolean asParent,
            int cost,
            int hopCount,
            int estimatedTotalCost,
            @Nullable Edge incomingEdge,
            @Nullable PathNode previous)
            implements Comparable<PathNode> {
        /** Ties are broken by edge ID, which prefers the key with the lower column number between the same tables. */
        @Override
        public int compareTo(PathNode other) {
            return estimatedTotalCost != other.estimatedTotalCost
                    ? Integer.compare(estimatedTotalCost, other.estimatedTotalCost)
                    : Integer.compare(
                            incomingEdge == null ? -1 : incomingEdge.id(),
                            other.incomingEdge == null ? -1 : other.incomingEdge.id());
        }

        boolean containsNode(int graphNode) {
            PathNode pathNode = this;
            while (pathNode != null && pathNode.node != graphNode) {
                pathNode = pathNode.previous;
            }
            return pathNode != null;
        }
    }

    private final JoinGraph graph;
    private final List<Relation> tables;

    /** The nodes to connect, each mapped to the requested table or partition. */
    private final Map<Integer, Relation> requestedTables = new LinkedHashMap<>();

    private final Map<Integer, int[]> hopCountsByNode = new HashMap<>();

    JoinPathFinder(JoinGraph graph, List<Relation> tables) {
        this.graph = graph;
        this.tables = tables;
    }

    JoinPath findJoinPath() {
        Relation firstTable = tables.getFirst();
        List<Relation> otherTables = tables.subList(1, tables.size());
        Integer root = graph.findNode(firstTable).orElse(null);
        if (root == null) {
            return new JoinPath(firstTable, List.of(), List.of(), otherTables);
        }
        requestedTables.put(root, firstTable);
        var unconnectedTables = new ArrayList<Relation>();
        var selfJoins = new ArrayList<Step>();
        for (Relation table : otherTables) {
            Integer node = graph.findNode(table).orElse(null);
            if (node == null || getHopCounts(root)[node] == JoinGraph.UNREACHABLE) {
                unconnectedTables.add(table);
            } else if (requestedTables.putIfAbsent(node, table) != null) {
                findSelfJoin(node, table).ifPresentOrElse(selfJoins::add, () -> unconnectedTables.add(table));
            }
        }
        List<Edge> bestTree = selectStartNodes().stream()
                .flatMap(start -> buildTree(start, null, JoinGraph.UNREACHABLE).stream())
                .min(Comparator.comparingInt(this::computeCost))
                .orElseThrow();
        List<Step> steps = buildSteps(root, bestTree);
        steps.addAll(selfJoins);
        return new JoinPath(firstTable, steps, findAlternatives(root, bestTree), unconnectedTables);
    }

    private Optional<Step> findSelfJoin(int node, Relation table) {
        return graph.getEdges(node).stream()
                .filter(edge -> edge.child() == edge.parent())
                .findFirst()
                .map(edge -> new Step(table, getDisplayRelation(node), edge.key(), false));
    }

    /** For three or more tables, also starts from central nodes, because the best junction may be another table. */
    private List<Integer> selectStartNodes() {
        List<Integer> requestedNodes = requestedTables.keySet().stream()
                .limit(requestedTables.size() > 2 ? MAX_START_NODES_PER_KIND : 1)
                .toList();
        if (requestedTables.size() <= 2) {
            return requestedNodes;
        }
        int[] totalHopCounts = new int[getHopCounts(requestedNodes.getFirst()).length];
        for (int node : requestedTables.keySet()) {
            int[] hopCounts = getHopCounts(node);
            for (int i = 0; i < totalHopCounts.length; i++) {
                totalHopCounts[i] += hopCounts[i];
            }
        }
        int minTotalHopCount = IntStream.of(totalHopCounts).min().orElseThrow();
        Stream<Integer> centralNodes = IntStream.range(0, totalHopCounts.length)
                .filter(node -> totalHopCounts[node] == minTotalHopCount)
                .limit(MAX_START_NODES_PER_KIND)
                .boxed();
        return Stream.concat(requestedNodes.stream(), centralNodes).distinct().toList();
    }

    private Optional<List<Edge>> buildTree(int start, @Nullable Edge excludedEdge, int maxJoins) {
        var tree = new ArrayList<Edge>();
        var treeNodes = new HashSet<>(Set.of(start));
        while (!treeNodes.containsAll(requestedTables.keySet())) {
            int target = requestedTables.keySet().stream()
                    .filter(node -> !treeNodes.contains(node))
                    .min(Comparator.comparingInt(node -> treeNodes.stream()
                            .mapToInt(member -> getHopCounts(node)[member])
                            .min()
                            .orElseThrow()))
                    .orElseThrow();
            PathNode pathEnd = findCheapestPath(tree, treeNodes, target, excludedEdge, maxJoins - tree.size());
            if (pathEnd == null) {
                return Optional.empty();
            }
            for (PathNode pathNode = pathEnd;
                    pathNode != null && pathNode.incomingEdge() != null;
                    pathNode = pathNode.previous()) {
                tree.add(pathNode.incomingEdge());
                treeNodes.add(pathNode.node());
            }
        }
        return Optional.of(pruneDanglingBranch(tree, start));
    }

    /** A* search. The heuristic is the minimum number of remaining joins. */
    private @Nullable PathNode findCheapestPath(
            List<Edge> tree, Set<Integer> treeNodes, int target, @Nullable Edge excludedEdge, int maxJoins) {
        int[] remainingHops = getHopCounts(target);
        var parents = new HashSet<Integer>();
        tree.forEach(edge -> parents.add(edge.parent()));
        var openSet = new PriorityQueue<PathNode>();
        treeNodes.forEach(node -> openSet.add(
                new PathNode(node, parents.contains(node), 0, 0, JOIN_COST * remainingHops[node], null, null)));
        // The cost of the next edge depends on whether a node is reached as a parent (flag 1) or not (flag 2).
        byte[] visitedFlags = new byte[remainingHops.length];
        for (PathNode current = openSet.poll(); current != null; current = openSet.poll()) {
            int node = current.node();
            int directionFlag = current.asParent() ? 1 : 2;
            if (node == target) {
                return current;
            }
            if ((visitedFlags[node] & directionFlag) != 0) {
                continue;
            }
            visitedFlags[node] = (byte) (visitedFlags[node] | directionFlag);
            for (Edge edge : graph.getEdges(node)) {
                int next = edge.getOppositeNode(node);
                boolean asParent = next == edge.parent();
                if (current.hopCount() + 1 + remainingHops[next] > maxJoins
                        || (visitedFlags[next] & (asParent ? 1 : 2)) != 0
                        || (excludedEdge != null && edge.id() == excludedEdge.id())
                        || treeNodes.contains(next)
                        || (visitedFlags[next] != 0 && current.containsNode(next))) {
                    continue;
                }
                int cost =
                        current.cost() + JOIN_COST + (current.asParent() && !asParent ? getSharedParentCost(node) : 0);
                openSet.add(new PathNode(
                        next,
                        asParent,
                        cost,
                        current.hopCount() + 1,
                        cost + JOIN_COST * remainingHops[next],
                        edge,
                        current));
            }
        }
        return null;
    }

    /** Removes the branch that ends at {@code start} if it contains no requested table. */
    private List<Edge> pruneDanglingBranch(List<Edge> tree, int start) {
        int leaf = start;
        while (!requestedTables.containsKey(leaf)
                && findIncidentEdges(tree, leaf).size() == 1) {
            Edge leafEdge = findIncidentEdges(tree, leaf).getFirst();
            tree.remove(leafEdge);
            leaf = leafEdge.getOppositeNode(leaf);
        }
        return tree;
    }

    private int computeCost(List<Edge> tree) {
        var parents = new HashSet<Integer>();
        int cost = 0;
        for (Edge edge : tree) {
            cost += JOIN_COST + (parents.add(edge.parent()) ? 0 : getSharedParentCost(edge.parent()));
        }
        return cost;
    }

    private int getSharedParentCost(int parent) {
        return graph.isHub(parent) ? SHARED_HUB_COST : SHARED_PARENT_COST;
    }

    private List<Step> buildSteps(int root, List<Edge> tree) {
        var steps = new ArrayList<Step>();
        var joinedNodes = new HashSet<>(Set.of(root));
        var queue = new ArrayDeque<>(List.of(root));
        for (Integer node = queue.poll(); node != null; node = queue.poll()) {
            for (Edge edge : findIncidentEdges(tree, node)) {
                int next = edge.getOppositeNode(node);
                if (joinedNodes.add(next)) {
                    steps.add(new Step(
                            getDisplayRelation(next), getDisplayRelation(node), edge.key(), next == edge.child()));
                    queue.add(next);
                }
            }
        }
        return steps;
    }

    /** The cheapest trees that each exclude one edge of {@code bestTree}. */
    private List<Alternative> findAlternatives(int root, List<Edge> bestTree) {
        Set<Relation> chosenTables = new HashSet<>(
                buildSteps(root, bestTree).stream().map(Step::table).toList());
        return bestTree.stream()
                .limit(MAX_REPLACED_EDGES)
                .flatMap(excludedEdge -> buildTree(root, excludedEdge, bestTree.size() + 1).stream())
                .sorted(Comparator.comparingInt(this::computeCost))
                .map(alternativeTree -> new Alternative(
                        buildSteps(root, alternativeTree).stream()
                                .map(Step::table)
                                .filter(table -> !chosenTables.contains(table))
                                .toList(),
                        alternativeTree.stream()
                                .filter(edge -> !bestTree.contains(edge))
                                .map(Edge::key)
                                .toList()))
                .distinct()
                .limit(MAX_ALTERNATIVES)
                .toList();
    }

    private static List<Edge> findIncidentEdges(List<Edge> tree, int node) {
        return tree.stream()
                .filter(edge -> edge.child() == node || edge.parent() == node)
                .toList();
    }

    private Relation getDisplayRelation(int node) {
        return Objects.requireNonNullElse(requestedTables.get(node), graph.getRelation(node));
    }

    private int[] getHopCounts(int node) {
        return hopCountsByNode.computeIfAbsent(node, graph::computeHopCounts);
    }
}
