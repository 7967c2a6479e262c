package dev.postern.sql;

import dev.postern.sql.AuxiliaryNode.ColumnDefinition;
import dev.postern.sql.AuxiliaryNode.Sample;
import dev.postern.sql.AuxiliaryNode.TableFunction;
import dev.postern.sql.FromItem.Alias;
import dev.postern.sql.FromItem.Derived;
import dev.postern.sql.FromItem.Functions;
import dev.postern.sql.FromItem.Join;
import dev.postern.sql.FromItem.JsonTable;
import dev.postern.sql.FromItem.Table;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Parses the items of a FROM clause. */
final class FromParser {
    private final TokenStream tokens;
    private final Parser queryParser;
    private final ExpressionParser expressionParser;

    FromParser(TokenStream tokens, Parser queryParser, ExpressionParser expressionParser) {
        this.tokens = tokens;
        this.queryParser = queryParser;
        this.expressionParser = expressionParser;
    }

    FromItem parseFromItem() {
        tokens.enterNesting();
        FromItem left = parsePrimaryItem();
        while (isAtJoin()) {
            left = parseJoin(left);
        }
        return tokens.exitNesting(left);
    }

    private boolean isAtJoin() {
        return switch (tokens.peekSyntax()) {
            case "join", "inner", "left", "right", "full", "cross", "natural" -> true;
            default -> false;
        };
    }

    private Join parseJoin(FromItem left) {
        int offset = tokens.getOffset();
        if (tokens.accept("cross join")) {
            return new Join(Join.Kind.INNER, false, left, parsePrimaryItem(), null, List.of(), null, null, offset);
        }
        boolean natural = tokens.accept("natural");
        Join.Kind kind = tokens.accept("left")
                ? Join.Kind.LEFT
                : tokens.accept("right") ? Join.Kind.RIGHT : tokens.accept("full") ? Join.Kind.FULL : Join.Kind.INNER;
        tokens.accept(kind == Join.Kind.INNER ? "inner" : "outer");
        tokens.expect("join");
        if (natural) {
            return new Join(kind, true, left, parsePrimaryItem(), null, List.of(), null, null, offset);
        }
        // Further joins before this one's condition belong to its right side.
        FromItem right = parseFromItem();
        if (tokens.accept("using")) {
            List<String> using = tokens.parseParenthesizedList(tokens::parseColumnName);
            return new Join(
                    kind,
                    false,
                    left,
                    right,
                    null,
                    using,
                    tokens.accept("as") ? tokens.parseColumnName() : null,
                    null,
                    offset);
        }
        tokens.expect("on");
        return new Join(kind, false, left, right, expressionParser.parseExpression(), List.of(), null, null, offset);
    }

    private FromItem parsePrimaryItem() {
        int offset = tokens.getOffset();
        boolean lateral = tokens.accept("lateral");
        if (tokens.isAtParenthesizedQuery()) {
            return new Derived(lateral, queryParser.parseParenthesizedQuery(), parseAlias(), offset);
        }
        if (tokens.isAt("json_table (")) {
            return new JsonTable(
                    lateral, expressionParser.getCallParser().getJsonParser().parseTable(), parseAlias());
        }
        if (tokens.accept("rows from")) {
            return parseFunctionsItem(
                    lateral, true, tokens.parseParenthesizedList(this::parseFunctionWithDefinitions), offset);
        }
        Expr call = parseFunction();
        if (call != null) {
            return parseFunctionsItem(lateral, false, List.of(new TableFunction(call, List.of())), offset);
        }
        if (lateral) {
            throw tokens.createUnexpectedTokenError("a subquery or a function");
        }
        if (tokens.accept("(")) {
            if (parseFromItem() instanceof Join join && join.alias() == null) {
                return tokens.expectClosingParenthesis(join).withAlias(parseAlias());
            }
            throw tokens.createUnexpectedTokenError("JOIN");
        }
        Table table = parseRelation();
        return new Table(
                table.name(), table.only(), parseAlias(), tokens.accept("tablesample") ? parseTableSample() : null);
    }

    Table parseRelation() {
        boolean only = tokens.accept("only");
        QualifiedName name = only && tokens.accept("(")
                ? tokens.expectClosingParenthesis(tokens.parseQualifiedName())
                : tokens.parseQualifiedName();
        if (!only) {
            tokens.accept("*");
        }
        return new Table(name, only, null, null);
    }

    private Sample parseTableSample() {
        QualifiedName method = tokens.parseRemainingName(tokens.getOffset(), tokens.parseLabel());
        List<Expr> arguments = tokens.parseParenthesizedList(expressionParser::parseExpression);
        return new Sample(
                method,
                arguments,
                tokens.accept("repeatable (")
                        ? tokens.expectClosingParenthesis(expressionParser.parseExpression())
                        : null);
    }

    private @Nullable Expr parseFunction() {
        FunctionCallParser callParser = expressionParser.getCallParser();
        Expr specialCall = callParser.parseSpecialFunction();
        return specialCall == null && callParser.isAtCall()
                ? callParser.parseArguments(tokens.parseRemainingName(tokens.getOffset(), tokens.parseLabel()))
                : specialCall;
    }

    private TableFunction parseFunctionWithDefinitions() {
        Expr call = parseFunction();
        if (call == null) {
            throw tokens.createUnexpectedTokenError("a function");
        }
        return new TableFunction(call, tokens.accept("as") ? parseColumnDefinitions() : List.of());
    }

    private Functions parseFunctionsItem(boolean lateral, boolean rowsFrom, List<TableFunction> functions, int offset) {
        boolean ordinality = tokens.accept("with ordinality");
        int nameLookahead = tokens.isAt("as") ? 1 : 0;
        boolean isUnnamed = tokens.isAt("as (");
        // Only a column definition has a second word before the next comma or parenthesis.
        boolean hasDefinitions = isUnnamed
                || (tokens.peek(nameLookahead).isName()
                        && tokens.peek(nameLookahead + 1).isSymbol("(")
                        && tokens.peek(nameLookahead + 3).isName()
                        && (nameLookahead == 1 || tokens.isAtColumnName()));
        if (!hasDefinitions) {
            return new Functions(lateral, rowsFrom, functions, ordinality, parseAlias(), List.of(), offset);
        }
        tokens.accept("as");
        int aliasOffset = tokens.getOffset();
        Alias alias = isUnnamed ? null : new Alias(tokens.parseColumnName(), List.of(), aliasOffset);
        return new Functions(lateral, rowsFrom, functions, ordinality, alias, parseColumnDefinitions(), offset);
    }

    private List<ColumnDefinition> parseColumnDefinitions() {
        return tokens.parseParenthesizedList(() -> new ColumnDefinition(
                tokens.parseColumnName(), expressionParser.getTypeParser().parseType()));
    }

    private @Nullable Alias parseAlias() {
        if (!tokens.accept("as") && !tokens.isAtColumnName()) {
            return null;
        }
        int offset = tokens.getOffset();
        return new Alias(
                tokens.parseColumnName(),
                tokens.isAt("(") ? tokens.parseParenthesizedList(tokens::parseColumnName) : List.of(),
                offset);
    }
}
