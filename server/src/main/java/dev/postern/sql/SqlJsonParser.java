package dev.postern.sql;

import dev.postern.sql.AuxiliaryNode.ColumnDefinition;
import dev.postern.sql.AuxiliaryNode.Label;
import dev.postern.sql.Expr.Construct;
import org.jspecify.annotations.Nullable;

/** Parses the SQL/JSON constructors, query functions and JSON_TABLE. */
final class SqlJsonParser {
    private final TokenStream tokens;
    private final Parser queryParser;
    private final ExpressionParser expressionParser;
    private final TypeParser typeParser;
    private final FunctionCallParser callParser;

    SqlJsonParser(
            TokenStream tokens,
            Parser queryParser,
            ExpressionParser expressionParser,
            TypeParser typeParser,
            FunctionCallParser callParser) {
        this.tokens = tokens;
        this.queryParser = queryParser;
        this.expressionParser = expressionParser;
        this.typeParser = typeParser;
        this.callParser = callParser;
    }

    /** Parses a SQL/JSON function. Returns null if the next token does not name one. */
    @Nullable
    Expr parseFunction() {
        return switch (tokens.peekSyntax()) {
            case "json" ->
                parseUniqueKeys(parseValue(callParser.beginConstruct(ConstructKind.JSON)))
                        .expect(")")
                        .build(ConstructKind.JSON);
            case "json_scalar" ->
                callParser
                        .beginConstruct(ConstructKind.JSON_SCALAR)
                        .add(expressionParser.parseExpression())
                        .expect(")")
                        .build(ConstructKind.JSON_SCALAR);
            case "json_serialize" ->
                parseReturningAndClose(parseValue(callParser.beginConstruct(ConstructKind.JSON_SERIALIZE)))
                        .build(ConstructKind.JSON_SERIALIZE);
            case "json_object" -> parseObject();
            case "json_array" -> parseArray();
            case "json_objectagg" -> parseObjectAggregate();
            case "json_arrayagg" -> parseArrayAggregate();
            case "json_query" -> parseQueryFunction(ConstructKind.JSON_QUERY);
            case "json_value" -> parseQueryFunction(ConstructKind.JSON_VALUE);
            case "json_exists" -> parseQueryFunction(ConstructKind.JSON_EXISTS);
            default -> null;
        };
    }

    private Expr parseObject() {
        QualifiedName name = QualifiedName.of(tokens.getOffset(), "pg_catalog", "json_object");
        ConstructBuilder builder = callParser.beginConstruct(ConstructKind.JSON_OBJECT);
        if (!tokens.isAt(")") && !tokens.isAt("returning")) {
            Expr firstArgument = callParser.parseArgument();
            if (tokens.isAt(",") || tokens.isAt(")")) {
                return callParser.parseRemainingArguments(name, firstArgument);
            }
            parseMember(builder, firstArgument);
            while (builder.accept(",")) {
                parseMember(builder, expressionParser.parseExpression());
            }
            parseUniqueKeys(parseOnNull(builder));
        }
        return parseReturningAndClose(builder).build(ConstructKind.JSON_OBJECT);
    }

    private ConstructBuilder parseMember(ConstructBuilder builder, Expr key) {
        return parseValue(builder.add(key).expect(":", "value"));
    }

    private Expr parseArray() {
        ConstructBuilder builder = new ConstructBuilder(tokens).expect("json_array");
        boolean isQuery = tokens.isAtParenthesizedQuery()
                && (tokens.isQueryStart(1)
                        || !tokens.peekSyntaxAfterParentheses(1).equals(")"));
        builder.expect("(");
        if (isQuery) {
            parseFormat(builder.add(queryParser.parseQuery()));
        } else if (!tokens.isAt(")") && !tokens.isAt("returning")) {
            do {
                parseValue(builder);
            } while (builder.accept(","));
            parseOnNull(builder);
        }
        return parseReturningAndClose(builder).build(ConstructKind.JSON_ARRAY);
    }

    private Expr parseObjectAggregate() {
        ConstructBuilder builder = callParser.beginConstruct(ConstructKind.JSON_OBJECTAGG);
        return parseAggregateClauses(
                        parseUniqueKeys(parseOnNull(parseMember(builder, expressionParser.parseExpression()))))
                .build(ConstructKind.JSON_OBJECTAGG);
    }

    private Expr parseArrayAggregate() {
        ConstructBuilder builder = parseValue(callParser.beginConstruct(ConstructKind.JSON_ARRAYAGG));
        if (builder.accept("order by")) {
            builder.parseList(expressionParser::parseSortItem);
        }
        return parseAggregateClauses(parseOnNull(builder)).build(ConstructKind.JSON_ARRAYAGG);
    }

    private ConstructBuilder parseAggregateClauses(ConstructBuilder builder) {
        if (parseReturningAndClose(builder).acceptClause("filter ( where", expressionParser::parseExpression)) {
            builder.expect(")");
        }
        builder.acceptClause("over", callParser::parseOver);
        return builder;
    }

    private Expr parseQueryFunction(ConstructKind kind) {
        ConstructBuilder builder = parsePassing(
                parseValue(callParser.beginConstruct(kind)).expect(",").add(expressionParser.parseExpression()));
        return parseOptions(parseReturning(builder)).expect(")").build(kind);
    }

    Construct parseTable() {
        ConstructBuilder builder =
                parseValue(callParser.beginConstruct(ConstructKind.JSON_TABLE)).expect(",");
        return parseBehavior(parsePassing(parsePath(builder)).add(parseColumns()))
                .expect(")")
                .build(ConstructKind.JSON_TABLE);
    }

    private ConstructBuilder parsePath(ConstructBuilder builder) {
        builder.add(typeParser.parseString()).acceptClause("as", () -> new Label(tokens.parseColumnName()));
        return builder;
    }

    private Construct parseColumns() {
        tokens.enterNesting();
        ConstructBuilder builder = new ConstructBuilder(tokens).expect("columns (");
        do {
            if (tokens.isAt("nested path")
                    || (tokens.isAt("nested") && tokens.peek(1).kind() == Token.Kind.STRING)) {
                parsePath(builder.expect("nested path", "nested")).add(parseColumns());
            } else {
                parseColumn(builder);
            }
        } while (builder.accept(","));
        return tokens.exitNesting(builder.expect(")").build(ConstructKind.JSON_COLUMNS));
    }

    private void parseColumn(ConstructBuilder builder) {
        String name = tokens.parseColumnName();
        if (tokens.isAt("for")) {
            builder.add(new ColumnDefinition(name, null)).expect("for ordinality");
            return;
        }
        if (!builder.add(new ColumnDefinition(name, typeParser.parseType())).accept("exists")) {
            parseFormat(builder);
        }
        builder.acceptClause("path", typeParser::parseString);
        parseOptions(builder);
    }

    private ConstructBuilder parseValue(ConstructBuilder builder) {
        return parseFormat(builder.add(expressionParser.parseExpression()));
    }

    private static ConstructBuilder parseFormat(ConstructBuilder builder) {
        if (builder.accept("format json") && builder.accept("encoding")) {
            builder.expect("utf8", "utf16", "utf32");
        }
        return builder;
    }

    private ConstructBuilder parsePassing(ConstructBuilder builder) {
        if (builder.accept("passing")) {
            do {
                parseValue(builder).expect("as").add(new Label(tokens.parseLabel()));
            } while (builder.accept(","));
        }
        return builder;
    }

    private ConstructBuilder parseReturning(ConstructBuilder builder) {
        return builder.acceptClause("returning", typeParser::parseType) ? parseFormat(builder) : builder;
    }

    private ConstructBuilder parseReturningAndClose(ConstructBuilder builder) {
        return parseReturning(builder).expect(")");
    }

    private static ConstructBuilder parseOnNull(ConstructBuilder builder) {
        builder.acceptAny("null on null", "absent on null");
        return builder;
    }

    static ConstructBuilder parseUniqueKeys(ConstructBuilder builder) {
        if (builder.acceptAny("with unique", "without unique")) {
            builder.accept("keys");
        }
        return builder;
    }

    /** PostgreSQL validates which function accepts which option. No option names a database object. */
    private ConstructBuilder parseOptions(ConstructBuilder builder) {
        if (builder.acceptAny("with conditional", "with unconditional", "with", "without")) {
            builder.expect("array wrapper", "wrapper");
        }
        if (builder.acceptAny("keep quotes", "omit quotes")) {
            builder.accept("on scalar string");
        }
        return parseBehavior(parseBehavior(builder));
    }

    private ConstructBuilder parseBehavior(ConstructBuilder builder) {
        if (builder.acceptClause("default", expressionParser::parseExpression)
                || builder.acceptAny(
                        "error", "null", "true", "false", "unknown", "empty array", "empty object", "empty")) {
            builder.expect("on empty", "on error");
        }
        return builder;
    }
}
