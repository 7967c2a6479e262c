package dev.postern.analyzer;

import dev.postern.catalog.FunctionCatalog.DataType;
import dev.postern.catalog.FunctionCatalog.Overload;
import dev.postern.sql.AuxiliaryNode.TypeName;
import dev.postern.sql.QualifiedName;
import java.util.List;
import java.util.Optional;

/** Finds functions, types and collations for the analyzer. A method throws to reject a name. */
public interface FunctionResolver {
    /**
     * A function.
     *
     * @param name its name in the resolved query
     * @param overloads the overloads among which PostgreSQL will choose
     */
    record ResolvedFunction(QualifiedName name, List<Overload> overloads) {}

    /**
     * A type.
     *
     * @param name its name in the resolved query
     * @param oid 0 if it is unknown
     */
    record ResolvedType(TypeName name, long oid) {}

    ResolvedFunction resolveFunction(QualifiedName name);

    ResolvedType resolveType(TypeName name);

    QualifiedName resolveCollation(QualifiedName name);

    QualifiedName resolveSamplingMethod(QualifiedName name);

    /** If false, a function in FROM may have any columns, and a value may have any fields. */
    boolean hasTypeInformation();

    Optional<DataType> findType(long oid);

    /** Whether {@code x.name} can be a call of the function {@code name} on an x of type {@code argument}. */
    boolean isFunctionOf(String name, RowType argument);

    /** Called for {@code (x).field} if x may lack that field at run time, so that PostgreSQL would call a function. */
    void checkUncertainField(QualifiedName field);

    /** Called for a function with special syntax, such as CURRENT_USER. It is always in pg_catalog. */
    void checkSyntaxFunction(QualifiedName name);
}
