package dev.postern.catalog;

import dev.postern.util.text.WordNormalizer;
import java.text.Normalizer;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;

/** Tests whether a text contains any of a set of names. Matches whole words, case-insensitively. */
final class NameMatcher {
    /** Matches one word. A symbol, or a character of a script without word separators, counts as a word. */
    private static final Pattern WORD =
            Pattern.compile("[\\p{L}\\p{N}_$&&[^" + WordNormalizer.UNSPACED_SCRIPTS + "]]+|[\\p{L}\\p{N}\\p{So}]");

    private final Set<List<String>> names = new HashSet<>();
    private final Map<String, Set<Integer>> lengthsByFirstWord = new HashMap<>();

    NameMatcher(Collection<String> names) {
        for (String name : names) {
            List<String> words = splitWords(name);
            if (!words.isEmpty()) {
                this.names.add(words);
                lengthsByFirstWord
                        .computeIfAbsent(words.getFirst(), _ -> new HashSet<>())
                        .add(words.size());
            }
        }
    }

    boolean containsAnyName(String text) {
        List<String> words = names.isEmpty() ? List.of() : splitWords(text);
        for (int start = 0; start < words.size(); start++) {
            for (int length : lengthsByFirstWord.getOrDefault(words.get(start), Set.of())) {
                if (start + length <= words.size() && names.contains(words.subList(start, start + length))) {
                    return true;
                }
            }
        }
        return false;
    }

    private static List<String> splitWords(String text) {
        return WORD.matcher(WordNormalizer.foldCase(Normalizer.normalize(text, Normalizer.Form.NFKC)))
                .results()
                .map(MatchResult::group)
                .toList();
    }
}
