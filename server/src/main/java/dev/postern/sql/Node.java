package dev.postern.sql;

/**
 * A node of an immutable syntax tree. {@link Parser} builds trees, {@link AstWalker} traverses them and
 * {@link SqlPrinter} prints them. An {@code offset} is a char index in the parsed text.
 */
public sealed interface Node permits Query, Query.Body, FromItem, Expr, AuxiliaryNode {
    /** The offset of a node or an error that has no position in the SQL text. */
    int NO_OFFSET = -1;
}
