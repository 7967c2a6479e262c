package dev.postern.util.text;

/** The distance between two names, for the suggestions in error messages. */
public final class EditDistance {
    private EditDistance() {}

    /**
     * Returns the number of insertions, deletions, substitutions and transpositions. A result above {@code maxDistance}
     * is not exact.
     */
    public static int compute(String from, String to, int maxDistance) {
        if (Math.abs(from.length() - to.length()) > maxDistance) {
            return maxDistance + 1;
        }
        int[] beforePrevious = new int[to.length() + 1];
        int[] previous = new int[to.length() + 1];
        int[] current = new int[to.length() + 1];
        for (int j = 0; j <= to.length(); j++) {
            previous[j] = j;
        }
        for (int i = 1; i <= from.length(); i++) {
            current[0] = i;
            int rowMinimum = i;
            for (int j = 1; j <= to.length(); j++) {
                int substitutionCost = previous[j - 1] + (from.charAt(i - 1) == to.charAt(j - 1) ? 0 : 1);
                current[j] = Math.min(substitutionCost, 1 + Math.min(previous[j], current[j - 1]));
                if (i > 1
                        && j > 1
                        && from.charAt(i - 1) == to.charAt(j - 2)
                        && from.charAt(i - 2) == to.charAt(j - 1)) {
                    current[j] = Math.min(current[j], beforePrevious[j - 2] + 1);
                }
                rowMinimum = Math.min(rowMinimum, current[j]);
            }
            if (rowMinimum > maxDistance) {
                return maxDistance + 1;
            }
            int[] recycled = beforePrevious;
            beforePrevious = previous;
            previous = current;
            current = recycled;
        }
        return previous[to.length()];
    }
}
