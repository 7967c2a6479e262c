package dev.postern.sql;

import dev.postern.sql.AuxiliaryNode.Cte;
import dev.postern.sql.AuxiliaryNode.NamedWindow;
import dev.postern.sql.AuxiliaryNode.Sort;
import dev.postern.sql.AuxiliaryNode.Target;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A query body with WITH, ORDER BY and limits. Parentheses are not represented, as in PostgreSQL's parse tree. */
public record Query(
        boolean recursive,
        List<Cte> with,
        Body body,
        List<Sort> orderBy,
        @Nullable Expr offset,
        @Nullable Expr limit,
        boolean withTies)
        implements Node {
    public Query {
        with = List.copyOf(with);
        orderBy = List.copyOf(orderBy);
    }

    public static Query of(Body body) {
        return new Query(false, List.of(), body, List.of(), null, null, false);
    }

    public sealed interface Body extends Node {}

    /** {@code TABLE t} is {@code SELECT * FROM t}. */
    public record Select(
            boolean distinct,
            List<Expr> distinctOn,
            List<Target> targets,
            List<FromItem> from,
            @Nullable Expr where,
            boolean groupDistinct,
            List<Expr> groupBy,
            @Nullable Expr having,
            List<NamedWindow> windows)
            implements Body {
        public Select {
            distinctOn = List.copyOf(distinctOn);
            targets = List.copyOf(targets);
            from = List.copyOf(from);
            groupBy = List.copyOf(groupBy);
            windows = List.copyOf(windows);
        }

        public static Select of(List<Target> targets, FromItem from) {
            return new Select(false, List.of(), targets, List.of(from), null, false, List.of(), null, List.of());
        }
    }

    public record Values(List<Row> rows) implements Body {
        public Values {
            rows = List.copyOf(rows);
        }
    }

    public record Row(List<Expr> values) implements AuxiliaryNode {
        public Row {
            values = List.copyOf(values);
        }
    }

    public record SetOperation(Kind kind, boolean all, Query left, Query right, int offset) implements Body {
        public enum Kind {
            UNION,
            INTERSECT,
            EXCEPT
        }
    }
}
