package dev.postern.catalog.search;

import dev.postern.catalog.Attribute;
import dev.postern.catalog.Catalog;
import dev.postern.catalog.Relation;
import dev.postern.catalog.Routine;
import dev.postern.util.text.WordNormalizer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Ranks the tables, columns and routines of a catalog by relevance to search terms. Each distinct word of the schema is
 * compared with each term once, so scoring an object requires only array lookups.
 */
public final class SearchIndex {
    public static final int MAX_TERMS = 16;

    private static final Set<String> STOP_WORDS = Set.of(
            "a", "an", "the", "of", "in", "for", "with", "and", "or", "is", "are", "to", "by", "s", "that", "which",
            "what", "where", "find");
    private static final int[] NO_WORDS = {};

    // The weight of a match, by location. A match in the object's own name has weight 1.
    private static final float TABLE_NAME_WEIGHT = 0.8f;
    private static final float COMMENT_WEIGHT = 0.6f;
    private static final float SCHEMA_NAME_WEIGHT = 0.5f;
    private static final float TABLE_COMMENT_WEIGHT = 0.3f;

    // The relative score increase if the terms match every word of a name.
    private static final float FULL_NAME_BONUS = 0.3f;
    private static final float FULL_TABLE_NAME_BONUS = 0.2f;

    /** Hits that score below this fraction of the best score are omitted. */
    private static final float MIN_RELATIVE_SCORE = 0.7f;

    public sealed interface Hit {}

    public record TableHit(Relation relation) implements Hit {}

    public record ColumnHit(Relation relation, Attribute column) implements Hit {}

    public record RoutineHit(Routine routine) implements Hit {}

    /** An indexed object. Word IDs are indexes into {@code vocabulary}. */
    private static final class Entry {
        final Hit hit;
        final float weight;
        final int[] nameWordIds;
        final int[] commentWordIds;

        Entry(Hit hit, float weight, int[] nameWordIds, int[] commentWordIds) {
            this.hit = hit;
            this.weight = weight;
            this.nameWordIds = nameWordIds;
            this.commentWordIds = commentWordIds;
        }
    }

    /** A relation with its columns, or a routine. */
    private record EntryGroup(Entry schema, Entry mainEntry, List<Entry> columns) {}

    private record ScoredHit(Hit hit, float score, boolean isNamedTable) {}

    private final List<String> vocabulary = new ArrayList<>();
    private final Map<String, Integer> wordIdsByStem = new HashMap<>();
    private final List<EntryGroup> groups = new ArrayList<>();

    SearchIndex(Catalog catalog) {
        var entryFactory = new EntryFactory();
        // Ties, which are common with one schema per tenant, are broken by search path order.
        List<Relation> relations = catalog.listTopLevelRelations().stream()
                .sorted(Comparator.comparingInt(relation -> catalog.getSearchPathIndex(relation.schema())))
                .toList();
        for (Relation relation : relations) {
            if (!relation.isSystem()) {
                var columns = new ArrayList<Entry>();
                for (Attribute column : relation.listUsableColumns()) {
                    columns.add(entryFactory.createEntry(
                            new ColumnHit(relation, column), 1, column.name(), column.comment()));
                }
                float weight = relation.kind() == Relation.Kind.VIEW ? 1.15f : 1.2f;
                var mainEntry =
                        entryFactory.createEntry(new TableHit(relation), weight, relation.name(), relation.comment());
                groups.add(new EntryGroup(
                        entryFactory.createEntry(mainEntry.hit, 0, relation.schema(), null), mainEntry, columns));
            }
        }
        for (Routine routine : catalog.getRoutines()) {
            float weight = routine.isExtensionMember() ? 0.8f : 1;
            var mainEntry =
                    entryFactory.createEntry(new RoutineHit(routine), weight, routine.name(), routine.comment());
            groups.add(new EntryGroup(
                    entryFactory.createEntry(mainEntry.hit, 0, routine.schema(), null), mainEntry, List.of()));
        }
    }

    /** The distinct word stems of {@code query}. Stop words are removed unless there are no other words. */
    public static List<String> extractTerms(String query) {
        List<String> words = WordNormalizer.splitWords(query);
        List<String> significantWords =
                words.stream().filter(word -> !STOP_WORDS.contains(word)).toList();
        return (significantWords.isEmpty() ? words : significantWords)
                .stream().map(WordNormalizer::stemWord).distinct().toList();
    }

    /**
     * Returns hits by descending score. Hits below {@link #MIN_RELATIVE_SCORE} are omitted, except tables whose full
     * name {@code terms} matches.
     */
    public List<Hit> search(List<String> terms) {
        var search = new Search(
                terms.stream().flatMap(term -> splitCompoundTerm(term).stream()).toList());
        groups.forEach(search::scoreGroup);
        var relevantHits = new ArrayList<ScoredHit>();
        for (ScoredHit scoredHit : search.scoredHits) {
            if (search.isRelevant(scoredHit.score(), scoredHit.isNamedTable())) {
                relevantHits.add(scoredHit);
            }
        }
        relevantHits.sort((a, b) -> Float.compare(b.score(), a.score()));
        return relevantHits.stream().map(ScoredHit::hit).toList();
    }

    /** Splits an unknown {@code term} into two indexed words, so that "firstname" matches {@code first_name}. */
    private List<String> splitCompoundTerm(String term) {
        for (int splitIndex = 2; splitIndex <= term.length() - 2 && !wordIdsByStem.containsKey(term); splitIndex++) {
            List<String> parts = List.of(
                    WordNormalizer.stemWord(term.substring(0, splitIndex)),
                    WordNormalizer.stemWord(term.substring(splitIndex)));
            if (wordIdsByStem.keySet().containsAll(parts)) {
                return parts;
            }
        }
        return List.of(term);
    }

    private final class EntryFactory {

        private final Map<String, int[]> wordIdsByText = new HashMap<>();

        Entry createEntry(Hit hit, float weight, String name, @Nullable String comment) {
            return new Entry(hit, weight, toWordIds(name), comment == null ? NO_WORDS : toWordIds(comment));
        }

        private int[] toWordIds(String text) {
            return wordIdsByText.computeIfAbsent(
                    text,
                    _ -> WordNormalizer.splitWords(text).stream()
                            .mapToInt(this::getOrAssignWordId)
                            .toArray());
        }

        private int getOrAssignWordId(String word) {
            return wordIdsByStem.computeIfAbsent(WordNormalizer.stemWord(word), stem -> {
                vocabulary.add(stem);
                return vocabulary.size() - 1;
            });
        }
    }

    private final class Search {
        /** The similarity of each term to each word, indexed by term index and word ID. */
        private final float[][] similarity;

        /** The maximum similarity to any term, indexed by word ID. */
        private final float[] maxSimilarityByWord = new float[vocabulary.size()];

        /** For each term, the score that the current object inherits from its schema and table. */
        private final float[] inheritedScores;

        private final List<ScoredHit> scoredHits = new ArrayList<>();
        private float bestScore;

        Search(List<String> terms) {
            similarity = new float[terms.size()][vocabulary.size()];
            inheritedScores = new float[terms.size()];
            for (int termIndex = 0; termIndex < similarity.length; termIndex++) {
                boolean isKnown = wordIdsByStem.containsKey(terms.get(termIndex));
                for (int wordId = 0; wordId < maxSimilarityByWord.length; wordId++) {
                    similarity[termIndex][wordId] =
                            WordNormalizer.computeSimilarity(terms.get(termIndex), isKnown, vocabulary.get(wordId));
                    maxSimilarityByWord[wordId] = Math.max(maxSimilarityByWord[wordId], similarity[termIndex][wordId]);
                }
            }
        }

        void scoreGroup(EntryGroup group) {
            Entry mainEntry = group.mainEntry();
            for (int termIndex = 0; termIndex < inheritedScores.length; termIndex++) {
                inheritedScores[termIndex] =
                        SCHEMA_NAME_WEIGHT * findMaxSimilarity(similarity[termIndex], group.schema().nameWordIds);
            }
            scoreEntry(mainEntry, 0);
            for (int termIndex = 0; termIndex < inheritedScores.length; termIndex++) {
                float tableScore = Math.max(
                        TABLE_NAME_WEIGHT * findMaxSimilarity(similarity[termIndex], mainEntry.nameWordIds),
                        TABLE_COMMENT_WEIGHT * findMaxSimilarity(similarity[termIndex], mainEntry.commentWordIds));
                inheritedScores[termIndex] = Math.max(inheritedScores[termIndex], tableScore);
            }
            float bonus = FULL_TABLE_NAME_BONUS * computeCoverage(mainEntry.nameWordIds);
            for (Entry column : group.columns()) {
                scoreEntry(column, bonus);
            }
        }

        private void scoreEntry(Entry entry, float bonus) {
            if (findMaxSimilarity(maxSimilarityByWord, entry.nameWordIds) == 0
                    && findMaxSimilarity(maxSimilarityByWord, entry.commentWordIds) == 0) {
                return;
            }
            float sum = 0;
            boolean exceedsTableScore = !(entry.hit instanceof ColumnHit);
            for (int termIndex = 0; termIndex < inheritedScores.length; termIndex++) {
                float nameScore = findMaxSimilarity(similarity[termIndex], entry.nameWordIds);
                float entryScore = Math.max(
                        nameScore, COMMENT_WEIGHT * findMaxSimilarity(similarity[termIndex], entry.commentWordIds));
                sum += Math.max(entryScore, inheritedScores[termIndex]);
                exceedsTableScore |= TABLE_NAME_WEIGHT * entryScore > inheritedScores[termIndex];
            }
            float coverage = computeCoverage(entry.nameWordIds);
            // Omits customer.customer_id for "customer", but keeps a full match such as email.email for "email".
            if (!exceedsTableScore && coverage < 1) {
                return;
            }
            float score = entry.weight * sum * (1 + FULL_NAME_BONUS * coverage + bonus);
            boolean isNamedTable = coverage == 1 && entry.hit instanceof TableHit;
            bestScore = Math.max(bestScore, score);
            if (isRelevant(score, isNamedTable)) {
                scoredHits.add(new ScoredHit(entry.hit, score, isNamedTable));
            }
        }

        boolean isRelevant(float score, boolean isNamedTable) {
            return isNamedTable || score >= MIN_RELATIVE_SCORE * bestScore;
        }

        /** The fraction of the name that the terms match, from 0 to 1. */
        private float computeCoverage(int[] nameWordIds) {
            float sum = 0;
            for (int wordId : nameWordIds) {
                sum += maxSimilarityByWord[wordId];
            }
            return sum / Math.max(1, nameWordIds.length);
        }

        private static float findMaxSimilarity(float[] similarityByWord, int[] wordIds) {
            float max = 0;
            for (int wordId : wordIds) {
                if (similarityByWord[wordId] > max) {
                    max = similarityByWord[wordId];
                }
            }
            return max;
        }
    }
}
