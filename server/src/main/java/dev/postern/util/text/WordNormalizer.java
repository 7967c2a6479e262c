package dev.postern.util.text;

import java.text.Normalizer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** Splits names, comments and search terms into normalized words, so that "OrderItems" matches "order item". */
public final class WordNormalizer {
    /**
     * The body of a regex character class for scripts that have no spaces between words, or between a word and its
     * particles.
     */
    public static final String UNSPACED_SCRIPTS = "\\p{IsHan}\\p{IsHiragana}\\p{IsKatakana}ー\\p{IsHangul}"
            + "\\p{IsThai}\\p{IsLao}\\p{IsKhmer}\\p{IsMyanmar}\\p{IsTibetan}";

    private static final Pattern UNSPACED_CHARACTER = Pattern.compile("[" + UNSPACED_SCRIPTS + "]");
    private static final Map<String, String> IRREGULAR_PLURALS =
            Map.of("people", "person", "children", "child", "men", "man", "women", "woman", "indices", "index");

    private WordNormalizer() {}

    public static List<String> splitWords(String text) {
        String unaccentedText = removeAccents(text);
        var words = new ArrayList<String>();
        int start = 0;
        for (int i = 0; i <= unaccentedText.length(); i++) {
            boolean inWord = i < unaccentedText.length() && isWordCharacter(unaccentedText.charAt(i));
            if (!inWord || (i > start && isWordStart(unaccentedText, i))) {
                if (i > start) {
                    words.add(foldCase(unaccentedText.substring(start, i)));
                }
                start = inWord ? i : i + 1;
            }
        }
        return words;
    }

    /** Converts to upper case first, so that ß becomes ss and a letter with two lower-case forms maps to one. */
    public static String foldCase(String text) {
        return text.toUpperCase(Locale.ROOT).toLowerCase(Locale.ROOT).replace('ς', 'σ');
    }

    /** Returns the same stem for the singular and the plural of {@code word}. The stem need not be a real word. */
    public static String stemWord(String word) {
        String stem = IRREGULAR_PLURALS.getOrDefault(word, word);
        if (stem.length() > 2 && stem.endsWith("s") && !stem.endsWith("ss")) {
            stem = stem.substring(0, stem.length() - 1);
        }
        if (stem.length() > 3 && stem.endsWith("ie")) {
            return stem.substring(0, stem.length() - 2) + 'y';
        }
        if (stem.length() > 3
                && (stem.endsWith("se") || stem.endsWith("xe") || stem.endsWith("che") || stem.endsWith("she"))) {
            return stemWord(stem.substring(0, stem.length() - 1));
        }
        return stem;
    }

    /**
     * Ranges from 0 for unrelated stems to 1 for equal ones.
     *
     * @param isInVocabulary whether {@code term} occurs in the schema, which makes a typo ("date" for "rate") less
     *     likely
     */
    public static float computeSimilarity(String term, boolean isInVocabulary, String word) {
        if (term.equals(word)) {
            return 1;
        }
        int minLength = Math.min(term.length(), word.length());
        if (Character.isDigit(term.charAt(0)) || Character.isDigit(word.charAt(0))) {
            return 0;
        }
        int maxEdits = minLength >= 7 ? 2 : minLength >= 3 && Math.max(term.length(), word.length()) >= 4 ? 1 : 0;
        int editDistance = EditDistance.compute(term, word, maxEdits);
        if (editDistance <= maxEdits && !(isInVocabulary && word.startsWith(term))) {
            return isInVocabulary ? 0.3f : editDistance == 1 && minLength > 3 ? 0.7f : 0.55f;
        }
        // Scripts without spaces have whole words in one or two characters.
        int minSubstringLength = Character.isIdeographic(term.codePointAt(0)) ? 1 : isUnspaced(term.charAt(0)) ? 2 : 4;
        if (minLength >= 3 && word.startsWith(term)) {
            return 0.65f;
        }
        if (minLength >= minSubstringLength && word.contains(term)) {
            return 0.55f;
        }
        return (minLength >= minSubstringLength && term.contains(word)) || (minLength == 3 && term.startsWith(word))
                ? 0.45f
                : 0;
    }

    private static boolean isWordCharacter(char c) {
        return Character.isLetterOrDigit(c)
                || Character.isSurrogate(c)
                || Character.getType(c) == Character.COMBINING_SPACING_MARK;
    }

    private static boolean isUnspaced(char c) {
        return c > 127 && UNSPACED_CHARACTER.matcher(String.valueOf(c)).matches();
    }

    /** Detects the word boundaries in orderItem, address2, HTTPStatus and 顧客ID, but none in IDs. */
    private static boolean isWordStart(String text, int index) {
        char previous = text.charAt(index - 1);
        char c = text.charAt(index);
        boolean isFollowedByLowerCase = index + 2 < text.length()
                && Character.isLowerCase(text.charAt(index + 1))
                && Character.isLowerCase(text.charAt(index + 2));
        return Character.isDigit(previous) != Character.isDigit(c)
                || isUnspaced(previous) != isUnspaced(c)
                || (Character.isUpperCase(c) && (Character.isLowerCase(previous) || isFollowedByLowerCase));
    }

    private static String removeAccents(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (text.charAt(i) > 127) {
                return Normalizer.normalize(
                        Normalizer.normalize(text, Normalizer.Form.NFKD).replaceAll("\\p{Mn}", ""),
                        Normalizer.Form.NFC);
            }
        }
        return text;
    }
}
