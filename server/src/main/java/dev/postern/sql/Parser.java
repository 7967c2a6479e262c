package dev.postern.sql;

import dev.postern.problem.ProblemException;
import dev.postern.sql.AuxiliaryNode.Cte;
import dev.postern.sql.AuxiliaryNode.Cycle;
import dev.postern.sql.AuxiliaryNode.NamedWindow;
import dev.postern.sql.AuxiliaryNode.Search;
import dev.postern.sql.AuxiliaryNode.Sort;
import dev.postern.sql.AuxiliaryNode.Target;
import dev.postern.sql.Expr.Literal;
import dev.postern.sql.Expr.Star;
import dev.postern.sql.Query.Row;
import dev.postern.sql.Query.Select;
import dev.postern.sql.Query.SetOperation;
import dev.postern.sql.Query.Values;
import dev.postern.sql.Token.Kind;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A recursive-descent parser for PostgreSQL 18's SELECT, without its XML syntax. It never backtracks. This class parses
 * the clauses of a query, and delegates expressions, FROM items and types to the other parsers in this package.
 */
public final class Parser {
    /** Limits the parser's recursion and the tree's height, and therefore the stack depth of every traversal. */
    public static final int MAX_DEPTH = TokenStream.MAX_DEPTH;

    private static final Set<String> WRITE_KEYWORDS = Set.of("insert", "update", "delete", "merge");
    private static final Set<String> OTHER_STATEMENT_KEYWORDS = KeywordCategories.splitWords("""
            abort alter analyse analyze begin call checkpoint close cluster comment commit copy create deallocate
            declare discard do drop end execute explain fetch grant import listen load lock move notify prepare
            reassign refresh reindex release reset revoke rollback savepoint security set show start truncate
            unlisten vacuum
            """);

    private final TokenStream tokens;
    private final ExpressionParser expressionParser;
    private final FromParser fromParser;

    private Parser(String sql) {
        tokens = new TokenStream(sql);
        expressionParser = new ExpressionParser(tokens, this);
        fromParser = new FromParser(tokens, this, expressionParser);
    }

    /**
     * Parses one SELECT that neither writes nor locks rows.
     *
     * @throws ParseException for any other text
     */
    public static Query parse(String sql) {
        Parser parser;
        try {
            parser = new Parser(sql);
        } catch (ProblemException e) {
            throw new ParseException(
                    ParseException.Kind.SYNTAX,
                    e.getProblem().message(),
                    e.getProblem().position());
        }
        return parser.parseStatement();
    }

    private Query parseStatement() {
        skipSemicolons();
        if (WRITE_KEYWORDS.contains(tokens.peekSyntax()) || OTHER_STATEMENT_KEYWORDS.contains(tokens.peekSyntax())) {
            throw tokens.createError(
                    ParseException.Kind.NOT_A_SELECT, tokens.peekSyntax().toUpperCase(Locale.ROOT) + " is not allowed");
        }
        Query query = parseQuery();
        boolean hasSemicolon = tokens.isAt(";");
        skipSemicolons();
        if (tokens.peek().kind() != Kind.END) {
            throw hasSemicolon
                    ? tokens.createError(ParseException.Kind.MULTIPLE_STATEMENTS, "a second statement is not allowed")
                    : tokens.createUnexpectedTokenError("the end of the query");
        }
        checkHeight(query, MAX_DEPTH);
        return query;
    }

    private void skipSemicolons() {
        while (tokens.isAt(";")) {
            tokens.consume();
        }
    }

    /** A chain such as {@code a + b + c} is parsed iteratively, but each operator adds a level to the tree. */
    private void checkHeight(Node node, int remainingDepth) {
        if (remainingDepth == 0) {
            throw tokens.createTooDeepError();
        }
        // A set operation and its enclosing Query node count as one level, as they do in the SQL text.
        int childDepth = node instanceof SetOperation ? remainingDepth : remainingDepth - 1;
        AstWalker.forEachChild(node, child -> checkHeight(child, childDepth));
    }

    Query parseParenthesizedQuery() {
        tokens.expect("(");
        return tokens.expectClosingParenthesis(parseQuery());
    }

    Query parseQuery() {
        tokens.enterNesting();
        boolean hasWith = tokens.accept("with");
        boolean recursive =
                hasWith && !tokens.isAt("recursive as") && !tokens.isAt("recursive (") && tokens.accept("recursive");
        List<Cte> with = hasWith ? tokens.parseList(this::parseCte) : List.of();
        Query innerQuery = parseUnions();
        // As in PostgreSQL, clauses outside parentheses are merged into the inner query.
        rejectDuplicateClause(hasWith && !innerQuery.with().isEmpty(), "WITH");
        rejectDuplicateClause(tokens.isAt("order by") && !innerQuery.orderBy().isEmpty(), "ORDER BY");
        List<Sort> orderBy = tokens.isAt("order by") ? expressionParser.parseOrderBy() : innerQuery.orderBy();
        return tokens.exitNesting(parseLimitClauses(new Query(
                recursive || innerQuery.recursive(),
                hasWith ? with : innerQuery.with(),
                innerQuery.body(),
                orderBy,
                innerQuery.offset(),
                innerQuery.limit(),
                innerQuery.withTies())));
    }

    private Query parseLimitClauses(Query query) {
        Expr offset = query.offset();
        Expr limit = query.limit();
        boolean withTies = query.withTies();
        while (true) {
            rejectDuplicateClause(offset != null && tokens.isAt("offset"), "OFFSET");
            rejectDuplicateClause(limit != null && (tokens.isAt("limit") || tokens.isAt("fetch")), "LIMIT");
            if (tokens.accept("offset")) {
                offset = expressionParser.parseExpression();
                acceptRows();
            } else if (tokens.accept("limit")) {
                limit = tokens.accept("all") ? Literal.NULL : expressionParser.parseExpression();
            } else if (tokens.accept("fetch first") || tokens.accept("fetch next")) {
                limit = tokens.isAt("row only")
                                || tokens.isAt("row with")
                                || tokens.isAt("rows only")
                                || tokens.isAt("rows with")
                        ? Literal.of(1)
                        : expressionParser.parseOperand();
                if (!acceptRows()) {
                    throw tokens.createUnexpectedTokenError("ROWS");
                }
                withTies = tokens.accept("with ties");
                if (!withTies) {
                    tokens.expect("only");
                }
            } else if (tokens.isAt("for update")
                    || tokens.isAt("for share")
                    || tokens.isAt("for no key")
                    || tokens.isAt("for key share")) {
                throw tokens.createError(ParseException.Kind.ROW_LOCKING, "locking rows is not allowed");
            } else {
                return new Query(
                        query.recursive(), query.with(), query.body(), query.orderBy(), offset, limit, withTies);
            }
        }
    }

    private boolean acceptRows() {
        return tokens.accept("rows") || tokens.accept("row");
    }

    private void rejectDuplicateClause(boolean isDuplicate, String clause) {
        if (isDuplicate) {
            throw tokens.createSyntaxError("a query can have only one " + clause);
        }
    }

    private Cte parseCte() {
        int offset = tokens.getOffset();
        String name = tokens.parseColumnName();
        List<String> columns = tokens.isAt("(") ? tokens.parseParenthesizedList(tokens::parseColumnName) : List.of();
        tokens.expect("as");
        Boolean materialized = null;
        if (tokens.accept("materialized")) {
            materialized = true;
        } else if (tokens.accept("not materialized")) {
            materialized = false;
        }
        return new Cte(name, columns, materialized, parseParenthesizedQuery(), parseSearch(), parseCycle(), offset);
    }

    private @Nullable Search parseSearch() {
        boolean breadthFirst = tokens.accept("search breadth first by");
        if (!breadthFirst && !tokens.accept("search depth first by")) {
            return null;
        }
        return new Search(breadthFirst, tokens.parseList(tokens::parseColumnName), parseNameAfter("set"));
    }

    private @Nullable Cycle parseCycle() {
        if (!tokens.accept("cycle")) {
            return null;
        }
        List<String> columns = tokens.parseList(tokens::parseColumnName);
        String markColumn = parseNameAfter("set");
        List<Literal> marks =
                tokens.isAt("to") ? List.of(parseLiteralAfter("to"), parseLiteralAfter("default")) : List.of();
        return new Cycle(columns, markColumn, marks, parseNameAfter("using"));
    }

    private String parseNameAfter(String keyword) {
        tokens.expect(keyword);
        return tokens.parseColumnName();
    }

    private Literal parseLiteralAfter(String keyword) {
        tokens.expect(keyword);
        return expressionParser.parseLiteral();
    }

    private Query parseUnions() {
        Query left = parseIntersections();
        while (tokens.isAt("union") || tokens.isAt("except")) {
            left = parseSetOperation(
                    left,
                    tokens.isAt("union") ? SetOperation.Kind.UNION : SetOperation.Kind.EXCEPT,
                    this::parseIntersections);
        }
        return left;
    }

    private Query parseIntersections() {
        Query left = parseSimpleQuery();
        while (tokens.isAt("intersect")) {
            left = parseSetOperation(left, SetOperation.Kind.INTERSECT, this::parseSimpleQuery);
        }
        return left;
    }

    private Query parseSetOperation(Query left, SetOperation.Kind kind, Supplier<Query> right) {
        int offset = tokens.consume().start();
        boolean all = !tokens.accept("distinct") && tokens.accept("all");
        return Query.of(new SetOperation(kind, all, left, right.get(), offset));
    }

    private Query parseSimpleQuery() {
        int offset = tokens.getOffset();
        if (tokens.accept("select")) {
            return Query.of(parseSelect());
        }
        if (tokens.isAt("(")) {
            return parseParenthesizedQuery();
        }
        if (tokens.accept("values")) {
            return Query.of(new Values(
                    tokens.parseList(() -> new Row(tokens.parseParenthesizedList(expressionParser::parseExpression)))));
        }
        if (tokens.accept("table")) {
            return Query.of(Select.of(
                    List.of(new Target(new Star(QualifiedName.of(offset)), null)), fromParser.parseRelation()));
        }
        if (WRITE_KEYWORDS.contains(tokens.peekSyntax())) {
            throw tokens.createError(
                    ParseException.Kind.DATA_MODIFICATION,
                    tokens.peekSyntax().toUpperCase(Locale.ROOT) + " is not allowed");
        }
        throw tokens.createUnexpectedTokenError("SELECT");
    }

    private Select parseSelect() {
        boolean distinct = !tokens.accept("all") && tokens.accept("distinct");
        List<Expr> distinctOn = distinct && tokens.accept("on")
                ? tokens.parseParenthesizedList(expressionParser::parseExpression)
                : List.of();
        List<Target> targets = !distinct && isAtEndOfTargets() ? List.of() : tokens.parseList(this::parseTarget);
        if (tokens.isAt("into")) {
            throw tokens.createError(ParseException.Kind.SELECT_INTO, "SELECT INTO is not allowed");
        }
        List<FromItem> fromItems = tokens.parseListAfter("from", fromParser::parseFromItem);
        Expr where = tokens.accept("where") ? expressionParser.parseExpression() : null;
        boolean hasGroupBy = tokens.accept("group by");
        boolean groupDistinct = hasGroupBy && !tokens.accept("all") && tokens.accept("distinct");
        List<Expr> groupBy = hasGroupBy ? tokens.parseList(this::parseGroupingItem) : List.of();
        Expr having = tokens.accept("having") ? expressionParser.parseExpression() : null;
        List<NamedWindow> windows = tokens.parseListAfter("window", this::parseNamedWindow);
        return new Select(distinct, distinctOn, targets, fromItems, where, groupDistinct, groupBy, having, windows);
    }

    private boolean isAtEndOfTargets() {
        return switch (tokens.peekSyntax()) {
            case "from", "into", "where", "group", "having", "window", "order", "limit", "offset", "fetch", "for" ->
                true;
            case "union", "intersect", "except", ")", ";" -> true;
            default -> tokens.peek().kind() == Kind.END;
        };
    }

    private Target parseTarget() {
        if (tokens.isAt("*")) {
            return new Target(new Star(QualifiedName.of(tokens.consume().start())), null);
        }
        Expr value = expressionParser.parseExpression();
        boolean hasAlias = tokens.accept("as")
                || (tokens.peek().isName() && !KeywordCategories.REQUIRES_AS.contains(tokens.peekSyntax()));
        return new Target(value, hasAlias ? tokens.parseLabel() : null);
    }

    private Expr parseGroupingItem() {
        tokens.enterNesting();
        var builder = new ConstructBuilder(tokens);
        if (builder.accept("rollup (") || builder.accept("cube (")) {
            builder.parseList(expressionParser::parseExpression).expect(")");
        } else if (builder.accept("grouping sets (")) {
            builder.parseList(this::parseGroupingItem).expect(")");
        } else if (!builder.accept("( )")) {
            return tokens.exitNesting(expressionParser.parseExpression());
        }
        return tokens.exitNesting(builder.build(ConstructKind.GROUPING_SET));
    }

    private NamedWindow parseNamedWindow() {
        String name = tokens.parseColumnName();
        tokens.expect("as");
        return new NamedWindow(name, expressionParser.getCallParser().parseWindow());
    }
}
