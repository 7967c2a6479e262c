package dev.postern.sql;

import dev.postern.sql.Expr.Construct;
import dev.postern.sql.Expr.Literal;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A node that is valid only as part of another node. */
public sealed interface AuxiliaryNode extends Node
        permits KeywordNode,
                Query.Row,
                AuxiliaryNode.Target,
                AuxiliaryNode.Sort,
                AuxiliaryNode.Cte,
                AuxiliaryNode.Cycle,
                AuxiliaryNode.Window,
                AuxiliaryNode.NamedWindow,
                AuxiliaryNode.Sample,
                AuxiliaryNode.TableFunction,
                AuxiliaryNode.ColumnDefinition,
                AuxiliaryNode.TypeName,
                AuxiliaryNode.Operator,
                AuxiliaryNode.Collation,
                AuxiliaryNode.Label,
                AuxiliaryNode.Step {

    record Target(Expr value, @Nullable String alias) implements AuxiliaryNode {}

    record Sort(Expr value, Direction direction, @Nullable Operator using, Nulls nulls) implements AuxiliaryNode {
        public enum Direction {
            DEFAULT,
            ASC,
            DESC
        }

        public enum Nulls {
            DEFAULT,
            FIRST,
            LAST
        }
    }

    /** A common table expression. {@code materialized} is null if unspecified. */
    record Cte(
            String name,
            List<String> columns,
            @Nullable Boolean materialized,
            Query query,
            @Nullable Search search,
            @Nullable Cycle cycle,
            int offset)
            implements AuxiliaryNode {
        public Cte {
            columns = List.copyOf(columns);
        }
    }

    record Search(boolean breadthFirst, List<String> columns, String sequenceColumn) {
        public Search {
            columns = List.copyOf(columns);
        }
    }

    /** The {@code marks} are the values after TO and DEFAULT, if there are any. */
    record Cycle(List<String> columns, String markColumn, List<Literal> marks, String pathColumn)
            implements AuxiliaryNode {
        public Cycle {
            columns = List.copyOf(columns);
            marks = List.copyOf(marks);
        }
    }

    /** A {@code bare} window is {@code OVER base}, which unlike {@code OVER (base)} keeps the frame of {@code base}. */
    record Window(
            @Nullable String base,
            boolean bare,
            List<Expr> partitionBy,
            List<Sort> orderBy,
            @Nullable Construct frame) implements AuxiliaryNode {
        public Window {
            partitionBy = List.copyOf(partitionBy);
            orderBy = List.copyOf(orderBy);
        }
    }

    record NamedWindow(String name, Window window) implements AuxiliaryNode {}

    record Sample(
            QualifiedName method,
            List<Expr> arguments,
            @Nullable Expr seed) implements AuxiliaryNode {
        public Sample {
            arguments = List.copyOf(arguments);
        }
    }

    record TableFunction(Expr call, List<ColumnDefinition> definitions) implements AuxiliaryNode {
        public TableFunction {
            definitions = List.copyOf(definitions);
        }
    }

    /** Only JSON_TABLE's {@code FOR ORDINALITY} has no type. */
    record ColumnDefinition(String name, @Nullable TypeName type) implements AuxiliaryNode {}

    /**
     * A type by its name in the catalog: {@code double precision} is {@code pg_catalog.float8}.
     *
     * @param modifiers constants, as in {@code numeric(10, 2)}
     * @param bounds the size of each dimension of an array, or -1
     */
    record TypeName(QualifiedName name, List<Expr> modifiers, List<Integer> bounds) implements AuxiliaryNode {
        public TypeName {
            modifiers = List.copyOf(modifiers);
            bounds = List.copyOf(bounds);
        }

        public static TypeName ofBuiltIn(String name, int offset) {
            return new TypeName(QualifiedName.of(offset, "pg_catalog", name), List.of(), List.of());
        }
    }

    /**
     * An operator.
     *
     * @param name the symbol, after any schema
     * @param wrapped whether it is written in {@code OPERATOR()}, as a qualified one must be
     */
    record Operator(QualifiedName name, boolean wrapped) implements AuxiliaryNode {
        public Operator {
            String symbol = name.getLastPart();
            boolean isValid = !symbol.isEmpty() && !symbol.contains("--") && !symbol.contains("/*");
            for (int i = 0; i < symbol.length(); i++) {
                isValid &= CharacterClasses.isOperator(symbol.charAt(i));
            }
            if (!isValid || (name.isQualified() && !wrapped)) {
                throw new IllegalArgumentException("not an operator: " + name);
            }
        }
    }

    record Collation(QualifiedName name) implements AuxiliaryNode {}

    /** A name that does not denote a database object: the name of an argument or of a JSON path. */
    record Label(String name) implements AuxiliaryNode {}

    sealed interface Step extends AuxiliaryNode {}

    /** {@code .name}, or {@code .*} if {@code name} is null. PostgreSQL may also read {@code (x).f} as {@code f(x)}. */
    record FieldSelection(@Nullable String name, int offset) implements Step {}

    record Subscript(
            @Nullable Expr lower, boolean slice, @Nullable Expr upper) implements Step {}
}
