package dev.postern.analyzer;

import dev.postern.sql.Query;
import java.util.List;

/** A query with its names resolved, and its result columns. */
record ResolvedQuery(Query query, List<Field> results) {}
