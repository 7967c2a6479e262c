package dev.postern.catalog;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;

/** The functions, operators, types and collations that a query can reference, as visible to one role. */
public final class FunctionCatalog {
    public static final String SYSTEM_SCHEMA = "pg_catalog";

    /** A field of a composite type, or a result column of a function. */
    public record TypedName(String name, long typeOid) {}

    /**
     * One overload of a function or an aggregate.
     *
     * @param argumentTypes the type OIDs of the input arguments; the last {@code defaultArgumentCount} are optional
     * @param outputArguments the OUT arguments
     */
    public record Overload(
            String schema,
            String name,
            boolean fromExtension,
            List<Long> argumentTypes,
            int defaultArgumentCount,
            boolean variadic,
            long resultType,
            List<TypedName> outputArguments) {
        public boolean acceptsArgumentCount(int argumentCount) {
            return argumentCount >= argumentTypes.size() - defaultArgumentCount
                    && (variadic || argumentCount <= argumentTypes.size());
        }
    }

    /** One overload of an operator. */
    public record OperatorDefinition(
            String schema,
            String symbol,
            boolean fromExtension,
            List<Long> operandTypes,
            String functionSchema,
            String function) {}

    /**
     * A data type.
     *
     * @param innerTypeOid the element type of an array or the base type of a domain, otherwise 0
     * @param groupable whether the type is known to have the equality operator that GROUP BY requires
     * @param fields the fields of a row type; a range or multirange has one field, of its subtype
     */
    public record DataType(
            long oid,
            String schema,
            String name,
            Kind kind,
            long innerTypeOid,
            boolean groupable,
            List<TypedName> fields) {
        public enum Kind {
            SCALAR,
            ARRAY,
            DOMAIN,
            COMPOSITE,
            /** The row type of a table or a view. */
            ROW,
            PSEUDO
        }

        public boolean isBuiltIn() {
            return schema.equals(SYSTEM_SCHEMA);
        }
    }

    private final String database;
    private final List<String> searchPath;
    private final Set<List<String>> shadowedRelations;
    private final Set<String> collations;
    private final Map<String, List<Overload>> routines;
    private final Map<String, List<OperatorDefinition>> operators;
    private final Map<Long, DataType> typesByOid = new HashMap<>();
    private final Map<String, List<DataType>> typesByName = new HashMap<>();

    public FunctionCatalog(
            String database,
            List<String> searchPath,
            Set<List<String>> shadowedRelations,
            Set<String> collations,
            List<Overload> routines,
            List<OperatorDefinition> operators,
            List<DataType> types) {
        this.database = database;
        this.searchPath = searchPath;
        this.shadowedRelations = shadowedRelations;
        this.collations = collations;
        this.routines = routines.stream().collect(Collectors.groupingBy(Overload::name));
        this.operators = operators.stream().collect(Collectors.groupingBy(OperatorDefinition::symbol));
        for (DataType type : types) {
            typesByOid.put(type.oid(), type);
            typesByName.computeIfAbsent(type.name(), _ -> new ArrayList<>(1)).add(type);
        }
    }

    public String getDatabaseName() {
        return database;
    }

    /** The search path in resolution order, including the implicit schemas. */
    public List<String> getSearchPath() {
        return searchPath;
    }

    /** Whether a relation of the same name comes earlier on the search path. */
    public boolean isShadowed(String schema, String relation) {
        return shadowedRelations.contains(List.of(schema, relation));
    }

    public boolean isBuiltInCollation(String name) {
        return collations.contains(name);
    }

    /** The overloads of {@code name} in all schemas. */
    public List<Overload> findOverloads(String name) {
        return routines.getOrDefault(name, List.of());
    }

    public List<OperatorDefinition> findOperators(String symbol) {
        return operators.getOrDefault(symbol, List.of());
    }

    public List<DataType> findTypes(String name) {
        return typesByName.getOrDefault(name, List.of());
    }

    /** Empty for a row type that no column or function uses, and for a type created after this catalog was loaded. */
    public Optional<DataType> findType(long oid) {
        return Optional.ofNullable(typesByOid.get(oid));
    }

    /** Unwraps arrays and domains recursively and returns the underlying type. */
    public Optional<DataType> findBaseType(long oid) {
        return findType(oid)
                .flatMap(type -> type.innerTypeOid() == 0 ? Optional.of(type) : findBaseType(type.innerTypeOid()));
    }
}
