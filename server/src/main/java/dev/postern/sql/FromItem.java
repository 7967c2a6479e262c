package dev.postern.sql;

import dev.postern.sql.AuxiliaryNode.ColumnDefinition;
import dev.postern.sql.AuxiliaryNode.Sample;
import dev.postern.sql.AuxiliaryNode.TableFunction;
import dev.postern.sql.Expr.Construct;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An item of a FROM clause. */
public sealed interface FromItem extends Node {
    @Nullable
    Alias alias();

    /** The alias of a FROM item, with the aliases of its leading columns. */
    record Alias(String name, List<String> columns, int offset) {
        public Alias {
            columns = List.copyOf(columns);
        }
    }

    /** A relation or a CTE. */
    record Table(
            QualifiedName name,
            boolean only,
            @Nullable Alias alias,
            @Nullable Sample sample) implements FromItem {}

    record Derived(boolean lateral, Query query, @Nullable Alias alias, int offset) implements FromItem {}

    /**
     * One function, or those in {@code ROWS FROM}. They can reference preceding items even without LATERAL.
     *
     * @param definitions the columns of a record, given after the alias
     */
    record Functions(
            boolean lateral,
            boolean rowsFrom,
            List<TableFunction> functions,
            boolean ordinality,
            @Nullable Alias alias,
            List<ColumnDefinition> definitions,
            int offset)
            implements FromItem {
        public Functions {
            functions = List.copyOf(functions);
            definitions = List.copyOf(definitions);
        }
    }

    record JsonTable(
            boolean lateral, Construct call, @Nullable Alias alias) implements FromItem {}

    /** A join. An inner join without NATURAL, ON or USING is a cross join. */
    record Join(
            Kind kind,
            boolean natural,
            FromItem left,
            FromItem right,
            @Nullable Expr on,
            List<String> using,
            @Nullable String usingAlias,
            @Nullable Alias alias,
            int offset)
            implements FromItem {
        public Join {
            using = List.copyOf(using);
        }

        public enum Kind {
            INNER,
            LEFT,
            RIGHT,
            FULL
        }

        public Join withAlias(@Nullable Alias newAlias) {
            return new Join(kind, natural, left, right, on, using, usingAlias, newAlias, offset);
        }
    }
}
