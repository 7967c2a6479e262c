package dev.postern.guard;

import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * A name that PostgreSQL may resolve as a relation, detected from tokens. The analysis is conservative: an ambiguous
 * name counts as a reference, and an ambiguous column as read.
 *
 * @param index the token index of the last part of the name
 * @param isParenthesized whether the name is in a parenthesized join, whose alias can also reference its row
 */
public record RelationReference(TokenizedStatement statement, int index, boolean isParenthesized) {
    private static final Set<String> BEFORE_LIST = Set.of("from", "using");
    private static final Set<String> BEFORE_RELATION =
            Set.of("from", "using", "join", "table", "update", "into", "copy");
    private static final Set<String> MODIFIERS = Set.of("only", "lateral", "binary");
    private static final Set<String> AFTER_LIST = Set.of("select", "where", "order", "having", "returning");
    private static final Set<String> WHERE = Set.of("where");
    private static final Set<String> AFTER_WHERE = Set.of(
            "group", "having", "order", "limit", "offset", "fetch", "for", "union", "intersect", "except", "select");
    private static final Set<String> OVERRIDES_AND = Set.of("or", "case");
    private static final Set<String> AND = Set.of("and");
    private static final Set<String> BETWEEN = Set.of("between");

    /**
     * Functions that accept a row, in addition to JSON functions and {@code *_agg} aggregates. PostgreSQL can resolve
     * {@code t.f} as {@code f(t)}.
     */
    private static final Set<String> ROW_FUNCTIONS = Set.of(
            "concat",
            "quote_literal",
            "quote_nullable",
            "record_out",
            "record_send",
            "hstore",
            "min",
            "max",
            "any_value");

    public static List<RelationReference> findAll(TokenizedStatement statement) {
        var references = new ArrayList<RelationReference>();
        var outerStates = new ArrayDeque<ClauseState>();
        var state = new ClauseState(false, false);
        boolean expectsRelation = false;
        for (int i = 0; i < statement.size(); i++) {
            Token token = statement.get(i);
            if (token.isSymbol("(") || token.isSymbol("[")) {
                outerStates.push(state);
                state = new ClauseState(expectsRelation, expectsRelation);
            } else if (token.isSymbol(")") || token.isSymbol("]")) {
                state = outerStates.isEmpty() ? state : outerStates.pop();
                expectsRelation = false;
            } else if (token.isSymbol(";") || statement.isKeyword(i, AFTER_LIST)) {
                state = new ClauseState(false, false);
                expectsRelation = false;
            } else if (statement.isKeyword(i, BEFORE_RELATION) && !endsIsDistinctFrom(statement, i)) {
                state = statement.isKeyword(i, BEFORE_LIST) ? new ClauseState(true, state.isParenthesized()) : state;
                expectsRelation = true;
            } else if (!statement.isKeyword(i, MODIFIERS)) {
                if (expectsRelation && token.isName()) {
                    i = statement.findNameEnd(i);
                    references.add(new RelationReference(statement, i, state.isParenthesized()));
                }
                expectsRelation = state.isFromList() && token.isSymbol(",");
            }
        }
        return references;
    }

    private static boolean endsIsDistinctFrom(TokenizedStatement statement, int index) {
        Token operator = statement.get(index - 2);
        return statement.get(index - 1).isWord("distinct") && (operator.isWord("is") || operator.isWord("not"));
    }

    private record ClauseState(boolean isFromList, boolean isParenthesized) {}

    public String getName() {
        return statement.get(index).value();
    }

    public @Nullable String getSchema() {
        return statement.getQualifier(index);
    }

    public String getAliasOrName() {
        return statement.get(findAliasIndex()).value();
    }

    /** Whether the enclosing query names one of {@code columns}, uses the whole row, or has a column alias list. */
    boolean mayReadAny(Set<String> columns) {
        int aliasIndex = findAliasIndex();
        int start = statement.findNameStart(index);
        Token previous = statement.get(statement.get(start - 1).isWord("only") ? start - 2 : start - 1);
        Token next = statement.get(aliasIndex + 1);
        boolean isInFromList = previous.isWord("from") || previous.isWord("join") || previous.isSymbol(",");
        if (isParenthesized || !isInFromList || next.isSymbol("(") || next.isSymbol("*")) {
            return true;
        }
        String alias = getAliasOrName();
        int opening = findSubqueryOpening();
        int end = opening < 0 ? statement.size() : statement.findNextSibling(opening);
        for (int i = opening + 1; i < end; i++) {
            Token token = statement.get(i);
            boolean isAliasUse = token.isName() && token.value().equals(alias) && i != aliasIndex && i != index;
            if ((token.isName() && columns.contains(token.value()))
                    || isBareStar(i)
                    || (isAliasUse && usesWholeRow(i))) {
                return true;
            }
        }
        return false;
    }

    /**
     * Returns the conditions on {@code column} that every row must satisfy: the remaining tokens of each top-level
     * WHERE conjunct that starts with {@code column}.
     */
    List<List<Token>> findConditions(String column) {
        int aliasIndex = findAliasIndex();
        boolean renamesColumns = statement.get(aliasIndex + 1).isSymbol("(");
        int position = aliasIndex + 1;
        while (!isClauseEnd(position) && !statement.isKeyword(position, WHERE)) {
            position = statement.findNextSibling(position);
        }
        var conditions = new ArrayList<List<Token>>();
        while (!renamesColumns && !isClauseEnd(position)) {
            int start = position + 1;
            position = findConjunctEnd(start);
            if (position < 0) {
                return List.of();
            }
            int nameEnd = statement.findNameEnd(start);
            String qualifier = statement.getQualifier(nameEnd);
            if (statement.get(nameEnd).isName()
                    && statement.get(nameEnd).value().equals(column)
                    && (qualifier == null
                            || qualifier.equals(statement.get(aliasIndex).value()))) {
                conditions.add(statement.getTokens().subList(nameEnd + 1, position));
            }
        }
        return List.copyOf(conditions);
    }

    /**
     * The index of the parenthesis that opens the innermost SELECT around the name, or -1. Outside it, only the columns
     * that it selects are visible.
     */
    private int findSubqueryOpening() {
        for (int i = index - 1; i >= 0; i--) {
            if (statement.get(i + 1).isWord("select")
                    && statement.get(i).isSymbol("(")
                    && statement.findNextSibling(i) > index) {
                return i;
            }
        }
        return -1;
    }

    /** Returns -1 if the clause is not a plain conjunction. */
    private int findConjunctEnd(int start) {
        boolean isInBetween = false;
        int position = start;
        while (!isClauseEnd(position) && (isInBetween || !statement.isKeyword(position, AND))) {
            if (statement.isKeyword(position, OVERRIDES_AND)) {
                return -1;
            }
            isInBetween =
                    statement.isKeyword(position, BETWEEN) || (isInBetween && !statement.isKeyword(position, AND));
            position = statement.findNextSibling(position);
        }
        return position;
    }

    private boolean isClauseEnd(int position) {
        return statement.isTerminator(position) || statement.isKeyword(position, AFTER_WHERE);
    }

    /** The index of the alias, or of the name if there is none. */
    private int findAliasIndex() {
        int candidate = statement.get(index + 1).isWord("as") ? index + 2 : index + 1;
        return statement.isIdentifier(candidate) ? candidate : index;
    }

    /** Excludes {@code count(*)}, {@code t.*} and multiplication. */
    private boolean isBareStar(int position) {
        Token previous = statement.get(position - 1);
        Token next = statement.get(position + 1);
        return statement.get(position).isSymbol("*")
                && !previous.isSymbol(".")
                && !previous.isSymbol("(")
                && (next.isWord("from")
                        || next.isWord("into")
                        || next.isSymbol(",")
                        || statement.isTerminator(position + 1));
    }

    private boolean usesWholeRow(int aliasIndex) {
        Token field = statement.get(aliasIndex + 2);
        return !statement.get(aliasIndex + 1).isSymbol(".")
                || !field.isName()
                || field.value().contains("json")
                || field.value().contains("_agg")
                || ROW_FUNCTIONS.contains(field.value());
    }
}
