package dev.postern.sql;

import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The kinds of {@link Expr.Construct}. A function-like kind has the name of its result column in PostgreSQL. */
public enum ConstructKind {
    AND(Style.OPERATOR),
    OR(Style.OPERATOR),
    NOT(Style.OPERATOR),
    /** IS NULL, IS TRUE, IS JSON and similar tests. */
    IS(Style.OPERATOR),
    IS_DISTINCT(Style.OPERATOR, "="),
    BETWEEN(Style.OPERATOR, ">=", "<=", "<", ">"),
    IN(Style.OPERATOR, "=", "<>"),
    LIKE(Style.OPERATOR, "~~", "!~~"),
    ILIKE(Style.OPERATOR, "~~*", "!~~*"),
    SIMILAR(Style.OPERATOR, "~", "!~"),
    /** An operator with ANY or ALL. */
    QUANTIFIED(Style.OPERATOR),
    COLLATE(Style.OPERATOR),
    IS_NORMALIZED(Style.INFIX_FUNCTION),
    OVERLAPS(Style.INFIX_FUNCTION),
    TIMEZONE(Style.INFIX_FUNCTION),

    CASE(Style.CLAUSE),
    /** {@code CASE x WHEN ...} */
    SIMPLE_CASE(Style.CLAUSE, "="),
    /** {@code (a, b)}, which GROUP BY treats as a list of keys. */
    IMPLICIT_ROW(Style.CLAUSE),
    NAMED_ARGUMENT(Style.CLAUSE),
    /** ROLLUP, CUBE, GROUPING SETS or {@code ()}. */
    GROUPING_SET(Style.CLAUSE),
    FRAME(Style.CLAUSE),
    /** The COLUMNS clause of JSON_TABLE. */
    JSON_COLUMNS(Style.CLAUSE),

    ARRAY(Style.FUNCTION),
    ROW(Style.FUNCTION),
    EXISTS(Style.FUNCTION),
    GROUPING(Style.FUNCTION),
    COALESCE(Style.FUNCTION),
    NULLIF(Style.FUNCTION, "="),
    GREATEST(Style.FUNCTION),
    LEAST(Style.FUNCTION),
    EXTRACT(Style.FUNCTION),
    NORMALIZE(Style.FUNCTION),
    OVERLAY(Style.FUNCTION),
    POSITION(Style.FUNCTION),
    SUBSTRING(Style.FUNCTION),
    BTRIM(Style.FUNCTION),
    LTRIM(Style.FUNCTION),
    RTRIM(Style.FUNCTION),
    PG_COLLATION_FOR(Style.FUNCTION),

    CURRENT_DATE(Style.FUNCTION),
    CURRENT_TIME(Style.FUNCTION),
    CURRENT_TIMESTAMP(Style.FUNCTION),
    LOCALTIME(Style.FUNCTION),
    LOCALTIMESTAMP(Style.FUNCTION),
    CURRENT_CATALOG(Style.FUNCTION),
    CURRENT_ROLE(Style.FUNCTION),
    CURRENT_SCHEMA(Style.FUNCTION),
    CURRENT_USER(Style.FUNCTION),
    SESSION_USER(Style.FUNCTION),
    SYSTEM_USER(Style.FUNCTION),
    USER(Style.FUNCTION),

    JSON(Style.FUNCTION),
    JSON_ARRAY(Style.FUNCTION),
    JSON_ARRAYAGG(Style.FUNCTION),
    JSON_EXISTS(Style.FUNCTION),
    JSON_OBJECT(Style.FUNCTION),
    JSON_OBJECTAGG(Style.FUNCTION),
    JSON_QUERY(Style.FUNCTION),
    JSON_SCALAR(Style.FUNCTION),
    JSON_SERIALIZE(Style.FUNCTION),
    JSON_TABLE(Style.FUNCTION),
    JSON_VALUE(Style.FUNCTION);

    private enum Style {
        OPERATOR,
        INFIX_FUNCTION,
        FUNCTION,
        CLAUSE
    }

    private final Style style;
    private final String keyword = name().toLowerCase(Locale.ROOT);

    @SuppressWarnings("ImmutableEnumChecker") // List.of is immutable.
    private final List<String> operators;

    ConstructKind(Style style, String... operators) {
        this.style = style;
        this.operators = List.of(operators);
    }

    /** The operators that PostgreSQL may look up on the search path for this construct. */
    public List<String> getOperators() {
        return operators;
    }

    /** The function name, or null if this kind is not function-like. */
    public @Nullable String getFunctionName() {
        return style == Style.FUNCTION || style == Style.INFIX_FUNCTION ? keyword : null;
    }

    String getKeyword() {
        return keyword;
    }

    boolean needsParentheses() {
        return style == Style.OPERATOR || style == Style.INFIX_FUNCTION;
    }
}
