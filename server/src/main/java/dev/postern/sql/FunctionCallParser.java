package dev.postern.sql;

import dev.postern.sql.AuxiliaryNode.Label;
import dev.postern.sql.AuxiliaryNode.Sort;
import dev.postern.sql.AuxiliaryNode.TypeName;
import dev.postern.sql.AuxiliaryNode.Window;
import dev.postern.sql.Expr.Call;
import dev.postern.sql.Expr.Cast;
import dev.postern.sql.Expr.Construct;
import dev.postern.sql.Expr.Literal;
import dev.postern.sql.Token.Kind;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Parses function calls, window definitions and functions with special syntax. */
final class FunctionCallParser {
    private final TokenStream tokens;
    private final ExpressionParser expressionParser;
    private final TypeParser typeParser;
    private final SqlJsonParser jsonParser;

    FunctionCallParser(
            TokenStream tokens, Parser queryParser, ExpressionParser expressionParser, TypeParser typeParser) {
        this.tokens = tokens;
        this.expressionParser = expressionParser;
        this.typeParser = typeParser;
        this.jsonParser = new SqlJsonParser(tokens, queryParser, expressionParser, typeParser, this);
    }

    SqlJsonParser getJsonParser() {
        return jsonParser;
    }

    /** Whether the next name is followed by an argument list, or by the string of a typed literal. */
    boolean isAtCall() {
        int lookahead = 1;
        while (tokens.peek(lookahead).isSymbol(".")
                && tokens.peek(lookahead + 1).isName()) {
            lookahead += 2;
        }
        boolean hasArgumentsOrString =
                tokens.peek(lookahead).isSymbol("(") || tokens.peek(lookahead).kind() == Kind.STRING;
        return hasArgumentsOrString && (lookahead == 1 ? tokens.isAtFunctionName() : tokens.isAtColumnName());
    }

    Expr parseCallOrTypedLiteral() {
        QualifiedName name = tokens.parseRemainingName(tokens.getOffset(), tokens.parseLabel());
        if (!tokens.isAt("(")) {
            return new Cast(typeParser.parseString(), new TypeName(name, List.of(), List.of()));
        }
        Call call = parseArguments(name);
        if (tokens.peek().kind() == Kind.STRING
                && call.mode() == Call.Mode.PLAIN
                && call.orderBy().isEmpty()
                && !call.arguments().isEmpty()) {
            return new Cast(typeParser.parseString(), new TypeName(name, call.arguments(), List.of()));
        }
        List<Sort> orderBy = call.orderBy();
        boolean withinGroup = orderBy.isEmpty() && call.mode() != Call.Mode.DISTINCT && tokens.accept("within group (");
        if (withinGroup) {
            tokens.expect("order by");
            orderBy = tokens.expectClosingParenthesis(tokens.parseList(expressionParser::parseSortItem));
        }
        Expr filter = tokens.accept("filter ( where")
                ? tokens.expectClosingParenthesis(expressionParser.parseExpression())
                : null;
        return new Call(
                name,
                call.mode(),
                call.arguments(),
                orderBy,
                withinGroup,
                filter,
                tokens.accept("over") ? parseOver() : null);
    }

    /** Parses the parenthesized argument list of a call of {@code name}. */
    Call parseArguments(QualifiedName name) {
        tokens.expect("(");
        if (tokens.accept(")")) {
            return Call.of(name);
        }
        if (tokens.accept("* )")) {
            return new Call(name, Call.Mode.STAR, List.of(), List.of(), false, null, null);
        }
        Call.Mode mode = !tokens.accept("all") && tokens.accept("distinct") ? Call.Mode.DISTINCT : Call.Mode.PLAIN;
        var arguments = new ArrayList<Expr>(3);
        do {
            if (mode == Call.Mode.PLAIN && tokens.accept("variadic")) {
                mode = Call.Mode.VARIADIC;
            }
            arguments.add(parseArgument());
        } while (mode != Call.Mode.VARIADIC && tokens.accept(","));
        return new Call(
                name,
                mode,
                arguments,
                tokens.expectClosingParenthesis(expressionParser.parseOrderBy()),
                false,
                null,
                null);
    }

    Expr parseArgument() {
        if (!tokens.peek(1).isSymbol("=>") && !tokens.peek(1).isSymbol(":=")) {
            return expressionParser.parseExpression();
        }
        return new ConstructBuilder(tokens)
                .add(new Label(tokens.parseNameIf(tokens.isAtFunctionName())))
                .expect("=>", ":=")
                .add(expressionParser.parseExpression())
                .build(ConstructKind.NAMED_ARGUMENT);
    }

    /** Parses the arguments after {@code firstArgument}, in an ordinary call of a function named by a keyword. */
    Call parseRemainingArguments(QualifiedName name, Expr firstArgument) {
        var arguments = new ArrayList<>(List.of(firstArgument));
        arguments.addAll(tokens.parseListAfter(",", this::parseArgument));
        return tokens.expectClosingParenthesis(Call.of(name, arguments.toArray(new Expr[0])));
    }

    Window parseOver() {
        return tokens.isAt("(")
                ? parseWindow()
                : new Window(tokens.parseColumnName(), true, List.of(), List.of(), null);
    }

    Window parseWindow() {
        tokens.expect("(");
        String baseWindowName =
                tokens.isAtColumnName() && !tokens.isAt("partition") && !isAtFrame() ? tokens.parseColumnName() : null;
        List<Expr> partitionBy = tokens.parseListAfter("partition by", expressionParser::parseExpression);
        return tokens.expectClosingParenthesis(new Window(
                baseWindowName,
                false,
                partitionBy,
                expressionParser.parseOrderBy(),
                isAtFrame() ? parseFrame() : null));
    }

    private boolean isAtFrame() {
        return tokens.isAt("rows") || tokens.isAt("range") || tokens.isAt("groups");
    }

    private Construct parseFrame() {
        ConstructBuilder builder = new ConstructBuilder(tokens).expect("rows", "range", "groups");
        if (builder.accept("between")) {
            parseFrameBound(builder);
            builder.expect("and");
        }
        parseFrameBound(builder);
        builder.acceptAny("exclude current row", "exclude group", "exclude ties", "exclude no others");
        return builder.build(ConstructKind.FRAME);
    }

    private void parseFrameBound(ConstructBuilder builder) {
        if (tokens.isAt("between")) {
            throw tokens.createUnexpectedTokenError("a window frame bound");
        }
        if (!builder.acceptAny("unbounded preceding", "unbounded following", "current row")) {
            builder.add(expressionParser.parseExpression()).expect("preceding", "following");
        }
    }

    /** Parses a function with special syntax. Returns null if the next tokens do not start one. */
    @Nullable
    Expr parseSpecialFunction() {
        if (!tokens.peek(1).isSymbol("(")) {
            return tokens.isAt("collation for")
                    ? new ConstructBuilder(tokens)
                            .expect("collation for (")
                            .add(expressionParser.parseExpression())
                            .expect(")")
                            .build(ConstructKind.PG_COLLATION_FOR)
                    : parseValueFunction();
        }
        return switch (tokens.peekSyntax()) {
            case "cast" -> parseCast();
            case "exists" ->
                expressionParser
                        .parseSubquery(new ConstructBuilder(tokens).expect("exists"))
                        .build(ConstructKind.EXISTS);
            case "coalesce" -> parseListFunction(ConstructKind.COALESCE);
            case "greatest" -> parseListFunction(ConstructKind.GREATEST);
            case "least" -> parseListFunction(ConstructKind.LEAST);
            case "grouping" -> parseListFunction(ConstructKind.GROUPING);
            case "nullif" ->
                beginConstruct(ConstructKind.NULLIF)
                        .add(expressionParser.parseExpression())
                        .expect(",")
                        .add(expressionParser.parseExpression())
                        .expect(")")
                        .build(ConstructKind.NULLIF);
            case "position" ->
                beginConstruct(ConstructKind.POSITION)
                        .add(expressionParser.parseRestrictedExpression())
                        .expect("in")
                        .add(expressionParser.parseRestrictedExpression())
                        .expect(")")
                        .build(ConstructKind.POSITION);
            case "extract" -> parseExtract();
            case "normalize" -> parseNormalize();
            case "overlay" -> parseOverlay();
            case "substring" -> parseSubstring();
            case "trim" -> parseTrim();
            case "current_time", "current_timestamp", "localtime", "localtimestamp" -> parseValueFunction();
            case "xmlconcat",
                    "xmlelement",
                    "xmlexists",
                    "xmlforest",
                    "xmlparse",
                    "xmlpi",
                    "xmlroot",
                    "xmlserialize",
                    "xmltable" -> throw tokens.createXmlUnsupportedError();
            default -> jsonParser.parseFunction();
        };
    }

    /** Consumes the keyword of {@code kind} and the opening parenthesis. */
    ConstructBuilder beginConstruct(ConstructKind kind) {
        return new ConstructBuilder(tokens).expect(kind.getKeyword()).expect("(");
    }

    private Expr parseListFunction(ConstructKind kind) {
        return beginConstruct(kind)
                .parseList(expressionParser::parseExpression)
                .expect(")")
                .build(kind);
    }

    private @Nullable Expr parseValueFunction() {
        ConstructKind kind = switch (tokens.peekSyntax()) {
            case "current_date" -> ConstructKind.CURRENT_DATE;
            case "current_time" -> ConstructKind.CURRENT_TIME;
            case "current_timestamp" -> ConstructKind.CURRENT_TIMESTAMP;
            case "localtime" -> ConstructKind.LOCALTIME;
            case "localtimestamp" -> ConstructKind.LOCALTIMESTAMP;
            case "current_catalog" -> ConstructKind.CURRENT_CATALOG;
            case "current_role" -> ConstructKind.CURRENT_ROLE;
            case "current_schema" -> ConstructKind.CURRENT_SCHEMA;
            case "current_user" -> ConstructKind.CURRENT_USER;
            case "session_user" -> ConstructKind.SESSION_USER;
            case "system_user" -> ConstructKind.SYSTEM_USER;
            case "user" -> ConstructKind.USER;
            default -> null;
        };
        if (kind == null) {
            return null;
        }
        ConstructBuilder builder = new ConstructBuilder(tokens).expect(kind.getKeyword());
        if (builder.accept("(")) {
            builder.add(Literal.of(tokens.parseInteger())).expect(")");
        }
        return builder.build(kind);
    }

    private Expr parseCast() {
        tokens.expect("cast (");
        Expr value = expressionParser.parseExpression();
        tokens.expect("as");
        return tokens.expectClosingParenthesis(new Cast(value, typeParser.parseType()));
    }

    private Expr parseExtract() {
        ConstructBuilder builder = beginConstruct(ConstructKind.EXTRACT);
        boolean isKeyword = KeywordCategories.UNRESERVED.contains(tokens.peekSyntax())
                && !TypeParser.INTERVAL_FIELDS.contains(tokens.peekSyntax());
        Literal field = tokens.isAtColumnName() && tokens.isAtFunctionName() && !isKeyword
                ? Literal.of(tokens.parseColumnName())
                : typeParser.parseString();
        return builder.add(field)
                .expect("from")
                .add(expressionParser.parseExpression())
                .expect(")")
                .build(ConstructKind.EXTRACT);
    }

    private Expr parseNormalize() {
        ConstructBuilder builder = beginConstruct(ConstructKind.NORMALIZE).add(expressionParser.parseExpression());
        if (builder.accept(",")) {
            builder.expect("nfc", "nfd", "nfkc", "nfkd");
        }
        return builder.expect(")").build(ConstructKind.NORMALIZE);
    }

    private Expr parseOverlay() {
        QualifiedName name = QualifiedName.of(tokens.getOffset(), "overlay");
        ConstructBuilder builder = beginConstruct(ConstructKind.OVERLAY);
        Expr firstArgument = parseArgument();
        if (!builder.add(firstArgument).acceptClause("placing", expressionParser::parseExpression)) {
            return parseRemainingArguments(name, firstArgument);
        }
        builder.expect("from")
                .add(expressionParser.parseExpression())
                .acceptClause("for", expressionParser::parseExpression);
        return builder.expect(")").build(ConstructKind.OVERLAY);
    }

    private Expr parseSubstring() {
        QualifiedName name = QualifiedName.of(tokens.getOffset(), "substring");
        ConstructBuilder builder = beginConstruct(ConstructKind.SUBSTRING);
        Expr firstArgument = parseArgument();
        if (builder.add(firstArgument).acceptClause("from", expressionParser::parseExpression)) {
            builder.acceptClause("for", expressionParser::parseExpression);
        } else if (builder.acceptClause("for", expressionParser::parseExpression)) {
            builder.acceptClause("from", expressionParser::parseExpression);
        } else if (builder.acceptClause("similar", expressionParser::parseExpression)) {
            builder.expect("escape").add(expressionParser.parseExpression());
        } else {
            return parseRemainingArguments(name, firstArgument);
        }
        return builder.expect(")").build(ConstructKind.SUBSTRING);
    }

    private Expr parseTrim() {
        ConstructBuilder builder = new ConstructBuilder(tokens).expect("trim (");
        ConstructKind kind = tokens.isAt("leading")
                ? ConstructKind.LTRIM
                : tokens.isAt("trailing") ? ConstructKind.RTRIM : ConstructKind.BTRIM;
        builder.acceptAny("leading", "trailing", "both");
        if (builder.accept("from")
                || builder.add(expressionParser.parseExpression()).acceptAny("from", ",")) {
            builder.parseList(expressionParser::parseExpression);
        }
        return builder.expect(")").build(kind);
    }
}
