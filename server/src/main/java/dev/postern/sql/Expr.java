package dev.postern.sql;

import dev.postern.sql.AuxiliaryNode.ColumnDefinition;
import dev.postern.sql.AuxiliaryNode.Operator;
import dev.postern.sql.AuxiliaryNode.Sort;
import dev.postern.sql.AuxiliaryNode.Step;
import dev.postern.sql.AuxiliaryNode.TypeName;
import dev.postern.sql.AuxiliaryNode.Window;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** An expression. Syntax that names no database object, such as AND or JSON_QUERY, is a {@link Construct}. */
public sealed interface Expr extends Node {
    /** A column or a whole row. PostgreSQL may also read {@code t.f} as {@code f(t)}. */
    record ColumnRef(QualifiedName name) implements Expr {}

    /** {@code *}, whose qualifier has no parts, or {@code t.*}. */
    record Star(QualifiedName qualifier) implements Expr {}

    /** {@code value} is a decimal number, a string's text, {@code b10} or {@code x1F}. It is empty for other kinds. */
    record Literal(Kind kind, String value) implements Expr {
        public static final Literal NULL = new Literal(Kind.NULL, "");
        public static final Literal TRUE = new Literal(Kind.TRUE, "");
        public static final Literal FALSE = new Literal(Kind.FALSE, "");
        private static final Pattern DECIMAL = Pattern.compile("(\\d++\\.?+\\d*+|\\.\\d++)([eE][+-]?\\d++)?");
        static final Pattern BITS = Pattern.compile("[bx]\\p{XDigit}*+");

        public enum Kind {
            NUMBER,
            STRING,
            BITS,
            TRUE,
            FALSE,
            NULL
        }

        public Literal {
            if ((kind == Kind.NUMBER && !DECIMAL.matcher(value).matches())
                    || (kind == Kind.BITS && !BITS.matcher(value).matches())) {
                throw new IllegalArgumentException("not a literal: " + value);
            }
        }

        public static Literal of(int number) {
            return new Literal(Kind.NUMBER, Integer.toString(number));
        }

        public static Literal of(String text) {
            return new Literal(Kind.STRING, text);
        }
    }

    record Parameter(int number, int offset) implements Expr {}

    /**
     * A function, an aggregate or a window function.
     *
     * @param withinGroup whether {@code orderBy} follows the arguments in WITHIN GROUP
     */
    record Call(
            QualifiedName name,
            Mode mode,
            List<Expr> arguments,
            List<Sort> orderBy,
            boolean withinGroup,
            @Nullable Expr filter,
            @Nullable Window over)
            implements Expr {
        public Call {
            arguments = List.copyOf(arguments);
            orderBy = List.copyOf(orderBy);
        }

        public enum Mode {
            PLAIN,
            DISTINCT,
            /** As in {@code count(*)}. */
            STAR,
            /** The last argument is marked VARIADIC: an array of the remaining arguments. */
            VARIADIC
        }

        public static Call of(QualifiedName name, Expr... arguments) {
            return new Call(name, Mode.PLAIN, List.of(arguments), List.of(), false, null, null);
        }

        public Call withName(QualifiedName newName) {
            return new Call(newName, mode, arguments, orderBy, withinGroup, filter, over);
        }
    }

    /** An operator expression. {@code left} is null for a prefix operator. */
    record Operation(@Nullable Expr left, Operator operator, Expr right) implements Expr {}

    /** CAST, {@code ::} or a typed literal. */
    record Cast(Expr value, TypeName type) implements Expr {}

    /** Subscripts and fields of a value. */
    record Indirection(Expr value, List<Step> steps) implements Expr {
        public Indirection {
            steps = List.copyOf(steps);
        }
    }

    /** A scalar subquery. The query of EXISTS, IN, ANY or ARRAY is a direct part of its {@link Construct} instead. */
    record Subquery(Query query) implements Expr {}

    /** A sequence of keywords and child nodes, in source order. */
    record Construct(ConstructKind kind, List<Node> parts, int offset) implements Expr {
        public Construct {
            parts = List.copyOf(parts);
        }

        public static Construct coalesce(Expr first, Expr second, int offset) {
            List<Node> parts =
                    List.of(new KeywordNode("coalesce ("), first, new KeywordNode(","), second, new KeywordNode(")"));
            return new Construct(ConstructKind.COALESCE, parts, offset);
        }

        /** The columns of JSON_TABLE in result order: the columns of each level precede its nested ones. */
        public List<ColumnDefinition> collectColumnDefinitions() {
            var definitions = new ArrayList<ColumnDefinition>();
            var nestedDefinitions = new ArrayList<ColumnDefinition>();
            for (Node part : parts) {
                if (part instanceof ColumnDefinition column) {
                    definitions.add(column);
                } else if (part instanceof Construct list && list.kind() == ConstructKind.JSON_COLUMNS) {
                    nestedDefinitions.addAll(list.collectColumnDefinitions());
                }
            }
            definitions.addAll(nestedDefinitions);
            return definitions;
        }

        /** The parts that are expressions. */
        public List<Expr> getOperands() {
            return parts.stream()
                    .filter(Expr.class::isInstance)
                    .map(Expr.class::cast)
                    .toList();
        }
    }
}
