package dev.postern.analyzer;

import dev.postern.sql.Expr.ColumnRef;

/** A resolved column name and the source of its value. */
public record ColumnReference(ColumnRef node, ColumnSource source) {}
