package dev.postern.analyzer;

import dev.postern.catalog.FunctionCatalog.DataType;
import dev.postern.catalog.FunctionCatalog.TypedName;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.stream.Stream;

/**
 * The fields of a value's type, which is the only type information that the analyzer tracks. PostgreSQL reads
 * {@code (x).f} as {@code f(x)} unless x has that field, and a function in FROM has one column per result field.
 *
 * @param isCertain whether PostgreSQL is guaranteed to resolve these fields: the value has a named composite type
 * @param isArray whether the value is an array of this type
 * @param isVector whether the value is a tsvector, which has fields only after {@code unnest}
 */
public record RowType(List<RowField> fields, boolean isCertain, boolean isArray, boolean isVector) {
    public static final RowType SCALAR = ofRecord(List.of());

    private static final RowType VECTOR = new RowType(
            Stream.of("lexeme", "positions", "weights")
                    .map(name -> new RowField(name, SCALAR))
                    .toList(),
            false,
            false,
            true);

    public record RowField(String name, RowType rowType) {}

    public RowType {
        fields = List.copyOf(fields);
    }

    /** The row type of the type {@code oid}. Scalar if {@code typeFinder} does not know it. */
    public static RowType ofType(long oid, LongFunction<Optional<DataType>> typeFinder) {
        DataType type = typeFinder.apply(oid).orElse(null);
        if (type == null) {
            return SCALAR;
        }
        return switch (type.kind()) {
            case ARRAY -> ofType(type.innerTypeOid(), typeFinder).toArrayType();
            case DOMAIN -> ofType(type.innerTypeOid(), typeFinder);
            case COMPOSITE, ROW -> ofFields(type.fields(), typeFinder);
            case SCALAR, PSEUDO -> type.name().equals("tsvector") ? VECTOR : SCALAR;
        };
    }

    static RowType ofFields(List<TypedName> fields, LongFunction<Optional<DataType>> typeFinder) {
        var rowFields = new ArrayList<RowField>(fields.size());
        for (TypedName field : fields) {
            String name = field.name().isEmpty() ? "column" + (rowFields.size() + 1) : field.name();
            rowFields.add(new RowField(name, ofType(field.typeOid(), typeFinder)));
        }
        return new RowType(rowFields, true, false, false);
    }

    /** An anonymous record type, whose fields PostgreSQL cannot resolve in many contexts. */
    static RowType ofRecord(List<RowField> fields) {
        return new RowType(fields, false, false, false);
    }

    public boolean isScalar() {
        return fields.isEmpty();
    }

    boolean isRow() {
        return !isScalar() && !isArray && !isVector;
    }

    RowType asUncertain() {
        return isCertain ? new RowType(fields, false, isArray, isVector) : this;
    }

    RowType toArrayType() {
        return isScalar() ? this : new RowType(fields, false, true, isVector);
    }

    RowType getElementType() {
        return isArray ? new RowType(fields, false, false, isVector) : this;
    }

    RowType toUnnestedType() {
        return isArray ? getElementType() : ofRecord(fields);
    }

    /** The common type of two values, such as NULL and a row: this type if it has fields, otherwise {@code other}. */
    RowType mergeWith(RowType other) {
        return isScalar() ? other : this;
    }

    /** The type of {@code field}, which is certain only if this type is. */
    RowType getFieldType(RowField field) {
        return isCertain ? field.rowType() : field.rowType().asUncertain();
    }

    Optional<RowField> findField(String name) {
        return fields.stream().filter(field -> field.name().equals(name)).findFirst();
    }
}
