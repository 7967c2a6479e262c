package dev.postern.analyzer;

import dev.postern.catalog.FunctionCatalog.DataType;
import dev.postern.sql.AuxiliaryNode.TypeName;
import dev.postern.sql.QualifiedName;
import java.util.List;
import java.util.Optional;

/** Accepts every name as written, and has no type information. */
final class PermissiveFunctionResolver implements FunctionResolver {
    @Override
    public ResolvedFunction resolveFunction(QualifiedName name) {
        return new ResolvedFunction(name, List.of());
    }

    @Override
    public ResolvedType resolveType(TypeName name) {
        return new ResolvedType(name, 0);
    }

    @Override
    public QualifiedName resolveCollation(QualifiedName name) {
        return name;
    }

    @Override
    public QualifiedName resolveSamplingMethod(QualifiedName name) {
        return name;
    }

    @Override
    public boolean hasTypeInformation() {
        return false;
    }

    @Override
    public Optional<DataType> findType(long oid) {
        return Optional.empty();
    }

    @Override
    public boolean isFunctionOf(String name, RowType argument) {
        return false;
    }

    @Override
    public void checkUncertainField(QualifiedName field) {}

    @Override
    public void checkSyntaxFunction(QualifiedName name) {}
}
