package dev.postern.analyzer;

import dev.postern.sql.AuxiliaryNode.Sort;

/** An ORDER BY item and the value by which it sorts. */
public record SortKey(ColumnSource source, Sort sort) {}
