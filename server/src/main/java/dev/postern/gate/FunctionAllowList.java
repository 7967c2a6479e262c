package dev.postern.gate;

import static dev.postern.catalog.FunctionCatalog.SYSTEM_SCHEMA;

import dev.postern.catalog.FunctionCatalog;
import dev.postern.catalog.FunctionCatalog.DataType;
import dev.postern.catalog.FunctionCatalog.OperatorDefinition;
import dev.postern.catalog.FunctionCatalog.Overload;
import dev.postern.catalog.FunctionCatalog.TypedName;
import dev.postern.guard.DangerousFunctions;
import dev.postern.guard.FunctionPatterns;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Decides which functions, operators and types the policy allows. */
final class FunctionAllowList {
    private static final Set<String> NAME_LOOKUP_TYPES = Set.of(
            "aclitem",
            "regclass",
            "regcollation",
            "regnamespace",
            "regoper",
            "regoperator",
            "regproc",
            "regprocedure",
            "regrole",
            "regtype");

    private final FunctionCatalog functionCatalog;
    private final FunctionPatterns allowedFunctions;
    private final Set<Long> columnTypes = new HashSet<>();
    private final Set<Long> nameLookupColumnTypes;

    FunctionAllowList(
            FunctionCatalog functionCatalog, FunctionPatterns allowedFunctions, Stream<Long> typesOfAllowedColumns) {
        this.functionCatalog = functionCatalog;
        this.allowedFunctions = allowedFunctions;
        typesOfAllowedColumns.forEach(oid -> addWithComponentTypes(oid, columnTypes));
        this.nameLookupColumnTypes =
                columnTypes.stream().filter(this::containsNameLookupType).collect(Collectors.toSet());
        columnTypes.removeAll(nameLookupColumnTypes);
    }

    FunctionCatalog getFunctionCatalog() {
        return functionCatalog;
    }

    /** Adds {@code oid} to {@code types}, and recursively its element, base and field types. */
    void addWithComponentTypes(long oid, Set<Long> types) {
        if (types.add(oid)) {
            functionCatalog
                    .findType(oid)
                    .ifPresent(type -> getComponentTypes(type)
                            .forEach(componentType -> addWithComponentTypes(componentType, types)));
        }
    }

    private static List<Long> getComponentTypes(DataType type) {
        return type.innerTypeOid() != 0
                ? List.of(type.innerTypeOid())
                : type.fields().stream().map(TypedName::typeOid).toList();
    }

    /** Whether the built-in list or ALLOWED_FUNCTIONS contains {@code function}. Always false for a dangerous one. */
    boolean isListed(String schema, String function) {
        return (schema.equals(SYSTEM_SCHEMA) && AllowedBuiltIns.FUNCTIONS.contains(function))
                || (allowedFunctions.matches(schema, function)
                        && DangerousFunctions.findSideEffect(function).isEmpty());
    }

    /** An extension may overload a built-in function for its own types, as citext does with {@code max}. */
    boolean isAllowed(Overload overload) {
        return isListed(overload.schema(), overload.name())
                || (overload.fromExtension()
                        && AllowedBuiltIns.FUNCTIONS.contains(overload.name())
                        && !filterCustomTypes(overload.argumentTypes()).isEmpty());
    }

    /** An extension may overload a built-in operator for its own types. Any other is allowed if its function is. */
    boolean isAllowed(OperatorDefinition operator) {
        return isBuiltIn(operator)
                || isListed(operator.functionSchema(), operator.function())
                || (operator.fromExtension()
                        && !filterCustomTypes(operator.operandTypes()).isEmpty()
                        && functionCatalog.findOperators(operator.symbol()).stream()
                                .anyMatch(FunctionAllowList::isBuiltIn));
    }

    static boolean isBuiltIn(OperatorDefinition operator) {
        return operator.schema().equals(SYSTEM_SCHEMA)
                && operator.functionSchema().equals(SYSTEM_SCHEMA)
                && DangerousFunctions.findSideEffect(operator.function()).isEmpty();
    }

    /** Allows the built-in list, citext, the types of allowed columns, and the types that ALLOWED_FUNCTIONS names. */
    boolean isAllowed(DataType type) {
        boolean isListedType = type.isBuiltIn()
                ? AllowedBuiltIns.TYPES.contains(type.name())
                : type.name().equals("citext")
                        || columnTypes.contains(type.oid())
                        || allowedFunctions.matches(type.schema(), type.name());
        return switch (type.kind()) {
            case ROW, PSEUDO -> false;
            case SCALAR -> isListedType;
            case ARRAY -> areComponentTypesAllowed(type);
            case DOMAIN, COMPOSITE -> isListedType && areComponentTypesAllowed(type);
        };
    }

    private boolean areComponentTypesAllowed(DataType type) {
        return getComponentTypes(type).stream()
                .map(functionCatalog::findType)
                .allMatch(componentType -> componentType.filter(this::isAllowed).isPresent());
    }

    /** Unwraps the arrays and domains in {@code types}, and returns the base types that are not built in. */
    List<Long> filterCustomTypes(List<Long> types) {
        return types.stream()
                .flatMap(oid -> functionCatalog.findBaseType(oid).stream())
                .filter(type -> !type.isBuiltIn())
                .map(DataType::oid)
                .toList();
    }

    /**
     * Whether {@code columnType} contains an OID alias type such as {@code regclass}. PostgreSQL would coerce any text
     * or number that is combined with it to that type, which looks up a name in the catalog. {@code regconfig} and
     * {@code regdictionary} are exempt, because a policy hides no text search objects.
     */
    boolean isNameLookupColumnType(long columnType) {
        return nameLookupColumnTypes.contains(columnType);
    }

    private boolean containsNameLookupType(long oid) {
        return functionCatalog
                .findType(oid)
                .filter(type -> (type.isBuiltIn() && NAME_LOOKUP_TYPES.contains(type.name()))
                        || getComponentTypes(type).stream().anyMatch(this::containsNameLookupType))
                .isPresent();
    }
}
