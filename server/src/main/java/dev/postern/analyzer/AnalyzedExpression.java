package dev.postern.analyzer;

import dev.postern.sql.Expr;

/**
 * A resolved expression that may be restricted: its use has not been reported to access control yet.
 *
 * @param field the column that {@code expression} denotes, or a synthetic field for a computed value
 */
record AnalyzedExpression(Expr expression, Field field) {}
