package dev.postern.util.text;

import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;

/** Suggests names for an unknown one that has a typo, differs in case or number, or is a substring of a real name. */
public final class NameSuggester {
    private static final int MAX_SUGGESTIONS = 3;

    /** Exceeds the maximum length of a PostgreSQL identifier by more than a typo can add. */
    private static final int MAX_NAME_LENGTH = 100;

    private static final double DISTANCE_THRESHOLD = 0.42;

    /** A candidate is omitted if its distance exceeds that of the best match by more than this. */
    private static final double MAX_DISTANCE_FROM_BEST = 0.15;

    private NameSuggester() {}

    /** Returns at most three names, closest first, or an empty list if none is close. */
    public static List<String> suggestNames(String unknownName, Collection<String> names) {
        return suggestCandidates(unknownName, names, name -> name);
    }

    /** Returns at most three candidates, closest first. Ties keep their order in {@code candidates}. */
    public static <T> List<T> suggestCandidates(
            String unknownName, Collection<T> candidates, Function<T, String> nameExtractor) {
        record RankedCandidate<T>(T candidate, double distance) {}
        String requestedName = normalizeName(unknownName);
        if (requestedName.isEmpty() || requestedName.length() > MAX_NAME_LENGTH) {
            return List.of();
        }
        var matches = new ArrayList<RankedCandidate<T>>();
        for (T candidate : candidates) {
            double distance = computeDistance(requestedName, normalizeName(nameExtractor.apply(candidate)));
            if (distance < DISTANCE_THRESHOLD) {
                matches.add(new RankedCandidate<>(candidate, distance));
            }
        }
        matches.sort(Comparator.comparingDouble(RankedCandidate::distance));
        return matches.stream()
                .limit(MAX_SUGGESTIONS)
                .filter(match -> match.distance() <= matches.getFirst().distance() + MAX_DISTANCE_FROM_BEST)
                .map(RankedCandidate::candidate)
                .toList();
    }

    /** Ranges from 0 for equal names to 1. */
    private static double computeDistance(String requestedName, String name) {
        int maxLength = Math.max(requestedName.length(), name.length());
        int minLength = Math.min(requestedName.length(), name.length());
        double relativeEditDistance = (double) EditDistance.compute(requestedName, name, maxLength / 2) / maxLength;
        boolean isSubstring = minLength >= 3
                ? name.contains(requestedName) || requestedName.contains(name)
                : minLength == 2 && (name.endsWith(requestedName) || requestedName.endsWith(name));
        return isSubstring ? Math.min(relativeEditDistance, 0.41 - 0.25 * minLength / maxLength) : relativeEditDistance;
    }

    private static String normalizeName(String name) {
        return name.toLowerCase(Locale.ROOT).replace("_", "").replace(" ", "");
    }
}
