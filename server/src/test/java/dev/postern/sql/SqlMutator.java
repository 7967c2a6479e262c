package dev.postern.sql;

import dev.postern.problem.ProblemException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/** Applies a random token-level mutation to a statement. */
public final class SqlMutator {
    private SqlMutator() {}

    public static List<String> splitTokens(String sql) {
        try {
            return Lexer.tokenize(sql).stream()
                    .map(token -> sql.substring(token.start(), token.end()))
                    .toList();
        } catch (ProblemException e) {
            return List.of();
        }
    }

    public static String mutateStatement(List<List<String>> corpus, Random random) {
        var tokens = new ArrayList<>(pickRandom(corpus, random));
        List<String> sourceTokens = pickRandom(corpus, random);
        int targetIndex = random.nextInt(tokens.size());
        int sourceIndex = random.nextInt(sourceTokens.size());
        List<String> fragment =
                sourceTokens.subList(sourceIndex, Math.min(sourceTokens.size(), sourceIndex + 1 + random.nextInt(4)));
        switch (random.nextInt(6)) {
            case 0 ->
                tokens.subList(targetIndex, Math.min(tokens.size(), targetIndex + fragment.size()))
                        .clear();
            case 1 -> tokens.addAll(targetIndex, fragment);
            case 2 -> tokens.set(targetIndex, fragment.getFirst());
            case 3 -> Collections.swap(tokens, targetIndex, random.nextInt(tokens.size()));
            case 4 -> {
                tokens.add(targetIndex + random.nextInt(tokens.size() - targetIndex), ")");
                tokens.add(targetIndex, "(");
            }
            default ->
                tokens.set(
                        targetIndex,
                        tokens.get(targetIndex)
                                + (targetIndex + 1 < tokens.size() ? tokens.remove(targetIndex + 1) : ""));
        }
        return String.join(" ", tokens);
    }

    static <T> T pickRandom(List<T> items, Random random) {
        return items.get(random.nextInt(items.size()));
    }
}
