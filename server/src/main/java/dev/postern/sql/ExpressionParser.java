package dev.postern.sql;

import dev.postern.sql.AuxiliaryNode.Collation;
import dev.postern.sql.AuxiliaryNode.Operator;
import dev.postern.sql.AuxiliaryNode.Sort;
import dev.postern.sql.Expr.Cast;
import dev.postern.sql.Expr.Literal;
import dev.postern.sql.Expr.Operation;
import dev.postern.sql.Token.Kind;
import java.util.ArrayList;
import java.util.List;

/** Parses operator expressions by precedence climbing, with PostgreSQL's precedence table. */
final class ExpressionParser {
    /** From lowest to highest. */
    private enum Precedence {
        NONE,
        OR,
        AND,
        NOT,
        IS,
        COMPARISON,
        /** BETWEEN, IN, LIKE, ILIKE and SIMILAR. */
        PREDICATE,
        OTHER_OPERATOR,
        SUM,
        PRODUCT,
        POWER,
        AT,
        COLLATE,
        SIGN,
        CAST
    }

    private final TokenStream tokens;
    private final Parser queryParser;
    private final TypeParser typeParser;
    private final FunctionCallParser callParser;
    private final PrimaryExpressionParser primaryParser;

    ExpressionParser(TokenStream tokens, Parser queryParser) {
        this.tokens = tokens;
        this.queryParser = queryParser;
        this.typeParser = new TypeParser(tokens, this);
        this.callParser = new FunctionCallParser(tokens, queryParser, this, typeParser);
        this.primaryParser = new PrimaryExpressionParser(tokens, queryParser, this, typeParser, callParser);
    }

    TypeParser getTypeParser() {
        return typeParser;
    }

    FunctionCallParser getCallParser() {
        return callParser;
    }

    Expr parseExpression() {
        return parseAbovePrecedence(Precedence.NONE, false);
    }

    /** Parses an expression that ends before AND, IN and the other keyword operators. */
    Expr parseRestrictedExpression() {
        return parseAbovePrecedence(Precedence.NONE, true);
    }

    /** Parses an expression without infix operators. */
    Expr parseOperand() {
        return parseAbovePrecedence(Precedence.CAST, true);
    }

    /** Parses an expression whose operators all have a higher precedence than {@code minPrecedence}. */
    private Expr parseAbovePrecedence(Precedence minPrecedence, boolean restricted) {
        tokens.enterNesting();
        Expr left = parsePrefixExpression(restricted);
        for (Precedence precedence = peekPrecedence(restricted);
                precedence.compareTo(minPrecedence) > 0;
                precedence = peekPrecedence(restricted)) {
            left = switch (precedence) {
                case OR -> parseBooleanChain(left, ConstructKind.OR, precedence);
                case AND -> parseBooleanChain(left, ConstructKind.AND, precedence);
                case IS -> parseIsTest(left, restricted);
                case PREDICATE -> parsePredicate(left);
                case AT -> parseAtTimeZone(left);
                case COLLATE ->
                    beginConstruct(left)
                            .expect("collate")
                            .add(new Collation(tokens.parseQualifiedName()))
                            .build(ConstructKind.COLLATE);
                case CAST -> parseCast(left);
                default -> parseOperation(left, precedence, restricted);
            };
        }
        if (minPrecedence != Precedence.NONE
                && peekIncompleteOperatorPrecedence().compareTo(minPrecedence) > 0) {
            throw tokens.createUnexpectedTokenError("the rest of this operator, or AS before it");
        }
        return tokens.exitNesting(left);
    }

    /** These keywords may follow a complete expression. After an operand, PostgreSQL reads them as operators. */
    private Precedence peekIncompleteOperatorPrecedence() {
        return switch (tokens.peekSyntax()) {
            case "similar" -> tokens.isAt("similar to") ? Precedence.NONE : Precedence.OTHER_OPERATOR;
            case "operator" -> Precedence.OTHER_OPERATOR;
            case "at" -> tokens.isAt("at time") || tokens.isAt("at local") ? Precedence.NONE : Precedence.AT;
            default -> Precedence.NONE;
        };
    }

    /** The precedence of the next token as an infix or postfix operator. */
    private Precedence peekPrecedence(boolean restricted) {
        Token token = tokens.peek();
        if (token.kind() == Kind.OPERATOR) {
            return switch (token.value()) {
                case "=", "<>", "<", ">", "<=", ">=" -> Precedence.COMPARISON;
                case "+", "-" -> Precedence.SUM;
                case "*", "/", "%" -> Precedence.PRODUCT;
                case "^" -> Precedence.POWER;
                default -> Precedence.OTHER_OPERATOR;
            };
        }
        return switch (tokens.peekSyntax()) {
            case "::" -> Precedence.CAST;
            case "operator" -> tokens.isAt("operator (") ? Precedence.OTHER_OPERATOR : Precedence.NONE;
            case "is" ->
                !restricted || tokens.isAt("is distinct") || tokens.isAt("is not distinct")
                        ? Precedence.IS
                        : Precedence.NONE;
            default -> restricted ? Precedence.NONE : peekKeywordPrecedence();
        };
    }

    private Precedence peekKeywordPrecedence() {
        return switch (tokens.peekSyntax()) {
            case "or" -> Precedence.OR;
            case "and" -> Precedence.AND;
            case "isnull", "notnull" -> Precedence.IS;
            case "at" -> tokens.isAt("at time") || tokens.isAt("at local") ? Precedence.AT : Precedence.NONE;
            case "collate" -> Precedence.COLLATE;
            default -> isPredicateStart(tokens.isAt("not") ? 1 : 0) ? Precedence.PREDICATE : Precedence.NONE;
        };
    }

    private boolean isPredicateStart(int lookahead) {
        return switch (tokens.peekSyntax(lookahead)) {
            case "between", "in", "like", "ilike" -> true;
            case "similar" -> tokens.peek(lookahead + 1).isWord("to");
            default -> false;
        };
    }

    private ConstructBuilder beginConstruct(Expr left) {
        return new ConstructBuilder(tokens).add(left);
    }

    /** Parses the right operand of a non-associative operator: {@code a < b < c} is a syntax error. */
    private Expr parseNonAssociativeOperand(Precedence precedence, boolean restricted) {
        Expr right = parseAbovePrecedence(precedence, restricted);
        if (peekPrecedence(restricted) == precedence) {
            throw tokens.createUnexpectedTokenError("AND, OR or parentheses between two comparisons");
        }
        return right;
    }

    private Expr parseBooleanChain(Expr first, ConstructKind kind, Precedence precedence) {
        ConstructBuilder builder = beginConstruct(first);
        while (builder.accept(kind.getKeyword())) {
            builder.add(parseAbovePrecedence(precedence, false));
        }
        return builder.build(kind);
    }

    private Expr parseCast(Expr value) {
        tokens.expect("::");
        return new Cast(value, typeParser.parseType());
    }

    private Expr parseAtTimeZone(Expr value) {
        ConstructBuilder builder = beginConstruct(value);
        if (!builder.accept("at local")) {
            builder.expect("at time zone").add(parseAbovePrecedence(Precedence.AT, false));
        }
        return builder.build(ConstructKind.TIMEZONE);
    }

    private Expr parseOperation(Expr left, Precedence precedence, boolean restricted) {
        Operator operator = parseOperator();
        if (!restricted && isAtQuantifier()) {
            return parseQuantifiedOperand(beginConstruct(left).add(operator)).build(ConstructKind.QUANTIFIED);
        }
        return new Operation(
                left,
                operator,
                precedence == Precedence.COMPARISON
                        ? parseNonAssociativeOperand(precedence, restricted)
                        : parseAbovePrecedence(precedence, restricted));
    }

    private Operator parseOperator() {
        int offset = tokens.getOffset();
        boolean wrapped = tokens.accept("operator (");
        var nameParts = new ArrayList<String>(2);
        while (wrapped && tokens.isAtColumnName()) {
            nameParts.add(tokens.parseColumnName());
            tokens.expect(".");
        }
        if (tokens.peek().kind() != Kind.OPERATOR) {
            throw tokens.createUnexpectedTokenError("an operator");
        }
        nameParts.add(tokens.consume().value());
        var operator = new Operator(new QualifiedName(nameParts, offset), wrapped);
        return wrapped ? tokens.expectClosingParenthesis(operator) : operator;
    }

    private boolean isAtQuantifier() {
        return tokens.isAt("any") || tokens.isAt("all") || tokens.isAt("some");
    }

    private ConstructBuilder parseQuantifiedOperand(ConstructBuilder builder) {
        builder.expect("any", "all", "some");
        return tokens.isAtParenthesizedQuery()
                ? parseSubquery(builder)
                : builder.expect("(").add(parseExpression()).expect(")");
    }

    ConstructBuilder parseSubquery(ConstructBuilder builder) {
        return builder.expect("(").add(queryParser.parseQuery()).expect(")");
    }

    private Expr parseIsTest(Expr value, boolean restricted) {
        ConstructBuilder builder = beginConstruct(value);
        if (builder.acceptAny("isnull", "notnull")) {
            return builder.build(ConstructKind.IS);
        }
        boolean negated = builder.expect("is").accept("not");
        if (builder.accept("distinct from")) {
            return builder.add(parseNonAssociativeOperand(Precedence.IS, restricted))
                    .build(ConstructKind.IS_DISTINCT);
        }
        if (builder.acceptAny("normalized", "nfc normalized", "nfd normalized", "nfkc normalized", "nfkd normalized")) {
            return builder.build(negated ? ConstructKind.IS : ConstructKind.IS_NORMALIZED);
        }
        if (tokens.isAt("document")) {
            throw tokens.createXmlUnsupportedError();
        }
        if (builder.accept("json")) {
            builder.acceptAny("value", "array", "object", "scalar");
            SqlJsonParser.parseUniqueKeys(builder);
            return builder.build(ConstructKind.IS);
        }
        return builder.expect("null", "true", "false", "unknown").build(ConstructKind.IS);
    }

    private Expr parsePredicate(Expr value) {
        ConstructBuilder builder = beginConstruct(value);
        builder.accept("not");
        if (builder.accept("between")) {
            builder.acceptAny("symmetric", "asymmetric");
            return builder.add(parseRestrictedExpression())
                    .expect("and")
                    .add(parseNonAssociativeOperand(Precedence.PREDICATE, false))
                    .build(ConstructKind.BETWEEN);
        }
        if (builder.accept("in")) {
            return (tokens.isAtParenthesizedQuery()
                            ? parseSubquery(builder)
                            : builder.expect("(")
                                    .parseList(this::parseExpression)
                                    .expect(")"))
                    .build(ConstructKind.IN);
        }
        ConstructKind kind = tokens.isAt("like")
                ? ConstructKind.LIKE
                : tokens.isAt("ilike") ? ConstructKind.ILIKE : ConstructKind.SIMILAR;
        builder.expect("like", "ilike", "similar to");
        if (kind != ConstructKind.SIMILAR && isAtQuantifier()) {
            return parseQuantifiedOperand(builder).build(kind);
        }
        builder.add(parseNonAssociativeOperand(Precedence.PREDICATE, false))
                .acceptClause("escape", () -> parseNonAssociativeOperand(Precedence.PREDICATE, false));
        return builder.build(kind);
    }

    private Expr parsePrefixExpression(boolean restricted) {
        if (!restricted && tokens.isAt("not")) {
            return new ConstructBuilder(tokens)
                    .expect("not")
                    .add(parseAbovePrecedence(Precedence.NOT, false))
                    .build(ConstructKind.NOT);
        }
        return switch (peekPrecedence(true)) {
            case SUM -> new Operation(null, parseOperator(), parseAbovePrecedence(Precedence.SIGN, restricted));
            case OTHER_OPERATOR ->
                new Operation(null, parseOperator(), parseAbovePrecedence(Precedence.OTHER_OPERATOR, restricted));
            default -> primaryParser.parsePrimary();
        };
    }

    Literal parseLiteral() {
        return primaryParser.parseLiteral();
    }

    /** Parses an optional ORDER BY clause. */
    List<Sort> parseOrderBy() {
        return tokens.parseListAfter("order by", this::parseSortItem);
    }

    Sort parseSortItem() {
        Expr value = parseExpression();
        Operator using = tokens.accept("using") ? parseOperator() : null;
        Sort.Direction direction = Sort.Direction.DEFAULT;
        if (using == null && (tokens.isAt("asc") || tokens.isAt("desc"))) {
            direction = tokens.consume().isWord("asc") ? Sort.Direction.ASC : Sort.Direction.DESC;
        }
        Sort.Nulls nulls = tokens.accept("nulls first")
                ? Sort.Nulls.FIRST
                : tokens.accept("nulls last") ? Sort.Nulls.LAST : Sort.Nulls.DEFAULT;
        return new Sort(value, direction, using, nulls);
    }
}
