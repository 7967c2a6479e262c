package dev.postern.sql;

import dev.postern.sql.AuxiliaryNode.FieldSelection;
import dev.postern.sql.AuxiliaryNode.Step;
import dev.postern.sql.Expr.Call;
import dev.postern.sql.Expr.Cast;
import dev.postern.sql.Expr.ColumnRef;
import dev.postern.sql.Expr.Construct;
import dev.postern.sql.Expr.Indirection;
import dev.postern.sql.Expr.Literal;
import dev.postern.sql.Expr.Operation;
import dev.postern.sql.Expr.Parameter;
import dev.postern.sql.Expr.Star;
import dev.postern.sql.Expr.Subquery;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The name that PostgreSQL gives a result column that has no alias. */
public final class ImplicitColumnName {
    public static final String DEFAULT_NAME = "?column?";

    private ImplicitColumnName() {}

    /** {@code firstColumnName} supplies the name of a subquery's column, which for a star depends on the catalog. */
    public static String deriveName(Expr value, Function<Query, String> firstColumnName) {
        String primaryName = findPrimaryName(value, firstColumnName);
        return primaryName != null ? primaryName : deriveFallbackName(value);
    }

    /** A name that an enclosing cast or CASE preserves, or null. */
    private static @Nullable String findPrimaryName(Expr value, Function<Query, String> firstColumnName) {
        return switch (value) {
            case ColumnRef column -> column.name().getLastPart();
            case Star star ->
                star.qualifier().parts().isEmpty() ? null : star.qualifier().getLastPart();
            case Call call -> call.name().getLastPart();
            case Cast cast -> findPrimaryName(cast.value(), firstColumnName);
            case Subquery subquery -> firstColumnName.apply(subquery.query());
            case Indirection indirection -> {
                for (Step step : indirection.steps().reversed()) {
                    if (step instanceof FieldSelection field && field.name() != null) {
                        yield field.name();
                    }
                }
                yield findPrimaryName(indirection.value(), firstColumnName);
            }
            case Construct construct ->
                switch (construct.kind()) {
                    case COLLATE -> findPrimaryName(construct.getOperands().getFirst(), firstColumnName);
                    case CASE, SIMPLE_CASE ->
                        hasElse(construct)
                                ? findPrimaryName(construct.getOperands().getLast(), firstColumnName)
                                : null;
                    case IMPLICIT_ROW -> "row";
                    default -> construct.kind().getFunctionName();
                };
            case Literal _, Parameter _, Operation _ -> null;
        };
    }

    private static boolean hasElse(Construct construct) {
        return construct.parts().contains(new KeywordNode("else"));
    }

    private static String deriveFallbackName(Expr value) {
        return switch (value) {
            case Cast cast -> cast.type().name().getLastPart();
            case Indirection indirection -> deriveFallbackName(indirection.value());
            case Construct collate
            when collate.kind() == ConstructKind.COLLATE ->
                deriveFallbackName(collate.getOperands().getFirst());
            case Construct caseExpression
            when caseExpression.kind() == ConstructKind.CASE || caseExpression.kind() == ConstructKind.SIMPLE_CASE ->
                "case";
            default -> DEFAULT_NAME;
        };
    }
}
