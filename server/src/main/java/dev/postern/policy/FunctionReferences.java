package dev.postern.policy;

import static dev.postern.catalog.FunctionCatalog.SYSTEM_SCHEMA;

import dev.postern.catalog.SecurityCatalog.RoutineSource;
import dev.postern.problem.ProblemException;
import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The relations and functions that a function body references. An ambiguous name counts as a relation.
 *
 * @param fields the names after a dot, because {@code x.f} can be the call {@code f(x)}
 * @param aliases the relations that each alias refers to; excludes an alias whose name has any other use
 * @param isOpaque whether the references may be incomplete, because the function runs dynamic SQL, changes settings, or
 *     is not written in SQL or PL/pgSQL
 */
record FunctionReferences(
        List<NameReference> relations,
        List<NameReference> calls,
        List<NameReference> fields,
        Map<String, List<NameReference>> aliases,
        boolean isOpaque) {
    private static final FunctionReferences OPAQUE =
            new FunctionReferences(List.of(), List.of(), List.of(), Map.of(), true);
    private static final Set<String> LANGUAGES = Set.of("sql", "plpgsql");
    private static final Set<String> BEFORE_RELATION = Set.of("from", "join", "table", "only");
    private static final Set<String> AFTER_FROM = Set.of(";", "select", "where", "group", "order", "into", "loop");
    private static final Set<String> BEFORE_STATEMENT =
            Set.of(";", "begin", "then", "else", "loop", "in", "for", "query");
    private static final Set<String> OPAQUE_STATEMENTS = Set.of("set", "reset", "call", "do");
    private static final Set<String> AFTER_COLUMN =
            Set.of(".", ",", ")", "and", "as", "else", "end", "from", "in", "or", "then", "when");

    /** @param schema null if the name is unqualified */
    record NameReference(@Nullable String schema, String name) {}

    static FunctionReferences analyzeBody(RoutineSource routine) {
        if (routine.hasUnreadBody() || (!routine.body().isEmpty() && !LANGUAGES.contains(routine.language()))) {
            return OPAQUE;
        }
        try {
            return analyzeBody(TokenizedStatement.tokenize(";" + routine.defaultExpressions() + ";" + routine.body()));
        } catch (ProblemException e) {
            return OPAQUE;
        }
    }

    private static FunctionReferences analyzeBody(TokenizedStatement tokens) {
        var relations = new ArrayList<NameReference>();
        var calls = new ArrayList<NameReference>();
        var fields = new ArrayList<NameReference>();
        var fromItems = new HashMap<Integer, NameReference>();
        var outerInFromStack = new ArrayDeque<Boolean>();
        boolean inFrom = false;
        boolean isOpaque = false;
        for (int i = 1; i + 1 < tokens.size(); i++) {
            String previousWord = getSyntax(tokens.get(i - 1));
            String currentWord = getSyntax(tokens.get(i));
            isOpaque |= isOpaqueStatement(previousWord, currentWord, getSyntax(tokens.get(i + 1)));
            if (currentWord.equals("(")) {
                outerInFromStack.push(inFrom);
            } else if (currentWord.equals(")") && !outerInFromStack.isEmpty()) {
                inFrom = outerInFromStack.pop();
            } else if (!previousWord.equals(".") && !previousWord.equals("as")) {
                inFrom = currentWord.equals("from") || (inFrom && !AFTER_FROM.contains(currentWord));
            }
            if (!tokens.get(i).isName()) {
                continue;
            }
            var reference = new NameReference(
                    previousWord.equals(".") ? tokens.get(i - 2).value() : null,
                    tokens.get(i).value());
            if (tokens.get(i + 1).isSymbol("(")) {
                calls.add(reference);
                continue;
            }
            boolean isQualified = reference.schema() != null;
            String precedingWord = isQualified ? getSyntax(tokens.get(Math.max(0, i - 3))) : previousWord;
            boolean isFromItem = BEFORE_RELATION.contains(precedingWord)
                    || (inFrom && (precedingWord.equals(",") || precedingWord.equals("(")));
            if (isQualified || isFromItem) {
                relations.add(reference);
            }
            if (isQualified && !(precedingWord.equals("::") && tokens.get(i - 2).isName())) {
                fields.add(reference);
            }
            if (isFromItem && !tokens.get(i + 1).isSymbol(".")) {
                fromItems.put(i, reference);
            }
        }
        return new FunctionReferences(relations, calls, fields, collectAliases(tokens, fromItems), isOpaque);
    }

    /** @param fromItems keyed by the index of their last token */
    private static Map<String, List<NameReference>> collectAliases(
            TokenizedStatement tokens, Map<Integer, NameReference> fromItems) {
        var aliases = new HashMap<String, List<NameReference>>();
        var otherNames = new HashSet<String>();
        for (int i = 1; i + 1 < tokens.size(); i++) {
            Token token = tokens.get(i);
            if (!token.isName() || tokens.get(i + 1).isSymbol(".")) {
                continue;
            }
            NameReference item =
                    fromItems.getOrDefault(i, fromItems.get(tokens.get(i - 1).isWord("as") ? i - 2 : i - 1));
            // A list after an alias renames the columns.
            if (item != null && !tokens.get(i + 1).isSymbol("(")) {
                aliases.computeIfAbsent(token.value(), _ -> new ArrayList<>()).add(item);
            } else if (!tokens.get(i - 1).isSymbol(".")) {
                otherNames.add(token.value());
            }
        }
        // An unqualified relation name may refer to a CTE.
        aliases.values()
                .removeIf(items ->
                        items.stream().anyMatch(item -> item.schema() == null && otherNames.contains(item.name())));
        aliases.keySet().removeAll(otherNames);
        return aliases;
    }

    List<NameReference> findRelationsByAlias(@Nullable String name) {
        return name == null ? List.of() : aliases.getOrDefault(name, List.of());
    }

    /** Checks the adjacent words, because most of these keywords can also be column or table names. */
    private static boolean isOpaqueStatement(String previousWord, String word, String nextWord) {
        boolean mayStartStatement = word.equals("execute")
                ? !previousWord.equals(".")
                : OPAQUE_STATEMENTS.contains(word) && BEFORE_STATEMENT.contains(previousWord);
        return mayStartStatement && !AFTER_COLUMN.contains(nextWord);
    }

    private static String getSyntax(Token token) {
        return token.kind() == Token.Kind.WORD || token.kind() == Token.Kind.PUNCTUATION ? token.value() : "";
    }

    boolean readsSystemCatalog() {
        return relations.stream().anyMatch(FunctionReferences::isSystemRelation);
    }

    private static boolean isSystemRelation(NameReference relation) {
        String schema = Objects.requireNonNullElse(relation.schema(), SYSTEM_SCHEMA);
        return schema.equals("information_schema")
                || (schema.equals(SYSTEM_SCHEMA)
                        && relation.name().startsWith("pg_")
                        && !relation.name().equals(SYSTEM_SCHEMA));
    }
}
