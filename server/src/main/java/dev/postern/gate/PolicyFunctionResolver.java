package dev.postern.gate;

import static dev.postern.catalog.FunctionCatalog.SYSTEM_SCHEMA;

import dev.postern.analyzer.FunctionResolver;
import dev.postern.analyzer.RowType;
import dev.postern.catalog.FunctionCatalog.DataType;
import dev.postern.catalog.FunctionCatalog.Overload;
import dev.postern.guard.DangerousFunctions;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.sql.AuxiliaryNode.TypeName;
import dev.postern.sql.Expr;
import dev.postern.sql.Expr.ColumnRef;
import dev.postern.sql.Expr.Literal;
import dev.postern.sql.Expr.Operation;
import dev.postern.sql.QualifiedName;
import dev.postern.sql.SqlQuoting;
import dev.postern.util.text.NameSuggester;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/** Resolves function, type and collation names, and rejects those that the policy does not allow. */
final class PolicyFunctionResolver implements FunctionResolver {
    private final GateContext context;
    private final FunctionAllowList allowList;

    PolicyFunctionResolver(GateContext context) {
        this.context = context;
        this.allowList = context.getAllowList();
    }

    /**
     * Qualifies the function with its schema, so that PostgreSQL cannot choose one of the same name in another schema.
     * If allowed overloads in several schemas may apply, such as {@code max(text)} and {@code max(citext)}, the choice
     * depends on argument types. Then the name stays unqualified, and every overload on the search path must be
     * allowed.
     */
    @Override
    public ResolvedFunction resolveFunction(QualifiedName name) {
        List<Overload> visibleOverloads = findVisibleOverloads(name);
        String schema = null;
        boolean spansSchemas = false;
        for (Overload overload : visibleOverloads) {
            if (!overload.schema().equals(schema) && mayApply(overload, name)) {
                spansSchemas |= schema != null;
                schema = overload.schema();
            }
        }
        if (schema == null) {
            throw createNotAllowedError(name);
        }
        var overloads = new ArrayList<Overload>(visibleOverloads.size());
        for (Overload overload : visibleOverloads) {
            if (spansSchemas || overload.schema().equals(schema)) {
                if (!allowList.isAllowed(overload)) {
                    throw context.createError(
                            ErrorCode.BLOCKED_FUNCTION,
                            name.offset(),
                            "function " + name + " may resolve to an overload that is not allowed",
                            "Write pg_catalog." + SqlQuoting.quoteIdentifier(name.getLastPart())
                                    + ". The server's operator can allow others with ALLOWED_FUNCTIONS.");
                }
                overloads.add(overload);
            }
        }
        overloads.forEach(this::recordResultTypes);
        return new ResolvedFunction(
                spansSchemas
                        ? QualifiedName.of(name.offset(), name.getLastPart())
                        : QualifiedName.of(name.offset(), schema, name.getLastPart()),
                overloads);
    }

    /** A function outside pg_catalog can introduce a custom type into the query. */
    private void recordResultTypes(Overload overload) {
        if (!overload.schema().equals(SYSTEM_SCHEMA)) {
            context.recordUsedType(overload.resultType());
            overload.outputArguments().forEach(result -> context.recordUsedType(result.typeOid()));
        }
    }

    @Override
    public boolean hasTypeInformation() {
        return true;
    }

    @Override
    public Optional<DataType> findType(long oid) {
        return context.getFunctionCatalog().findType(oid);
    }

    private boolean mayApply(Overload overload, QualifiedName name) {
        return allowList.isListed(overload.schema(), overload.name())
                || (allowList.isAllowed(overload)
                        && (name.isQualified()
                                || context.usesAnyType(allowList.filterCustomTypes(overload.argumentTypes()))));
    }

    private List<Overload> findVisibleOverloads(QualifiedName name) {
        List<String> schemas = context.getSearchSchemas(name);
        var visibleOverloads = new ArrayList<Overload>();
        for (Overload overload : context.getFunctionCatalog().findOverloads(name.getLastPart())) {
            if (schemas.contains(overload.schema())) {
                visibleOverloads.add(overload);
            }
        }
        return visibleOverloads;
    }

    /** Whether {@code x.name} can be an allowed function of x. */
    @Override
    public boolean isFunctionOf(String name, RowType argument) {
        return findVisibleOverloads(QualifiedName.of(0, name)).stream()
                .anyMatch(overload -> overload.acceptsArgumentCount(1)
                        && allowList.isAllowed(overload)
                        && (argument.isScalar() || acceptsRow(overload)));
    }

    private boolean acceptsRow(Overload overload) {
        return context.getFunctionCatalog()
                .findType(overload.argumentTypes().getFirst())
                .map(type -> type.kind() != DataType.Kind.SCALAR)
                .orElse(true);
    }

    /** Rejects {@code field} if PostgreSQL would call a forbidden function when the value has no such field. */
    @Override
    public void checkUncertainField(QualifiedName field) {
        if (findVisibleOverloads(field).stream()
                .anyMatch(overload -> overload.acceptsArgumentCount(1) && !allowList.isAllowed(overload))) {
            throw createNotAllowedError(field);
        }
    }

    @Override
    public void checkSyntaxFunction(QualifiedName name) {
        if (!allowList.isListed(SYSTEM_SCHEMA, name.getLastPart())) {
            throw createNotAllowedError(name);
        }
    }

    @Override
    public QualifiedName resolveSamplingMethod(QualifiedName name) {
        if (!AllowedBuiltIns.SAMPLING_METHODS.contains(name.getLastPart())
                || !context.getSearchSchemas(name).contains(SYSTEM_SCHEMA)) {
            throw context.createError(
                    ErrorCode.BLOCKED_FUNCTION,
                    name.offset(),
                    "sampling method " + name + " is not allowed",
                    "Use SYSTEM or BERNOULLI.");
        }
        return QualifiedName.of(name.offset(), SYSTEM_SCHEMA, name.getLastPart());
    }

    ProblemException createNotAllowedError(QualifiedName function) {
        DangerousFunctions.SideEffect sideEffect =
                DangerousFunctions.findSideEffect(function.getLastPart()).orElse(null);
        if (sideEffect != null) {
            return context.createError(
                    ErrorCode.BLOCKED_FUNCTION,
                    function.offset(),
                    "function " + function + " " + sideEffect.getDescription(),
                    "No setting allows it in policy mode. Query the allowed tables instead.");
        }
        Problem problem =
                ErrorCode.BLOCKED_FUNCTION.createProblem("function " + function + " does not exist or is not allowed");
        List<String> suggestions = NameSuggester.suggestNames(
                function.getLastPart(),
                AllowedBuiltIns.FUNCTIONS.stream()
                        .filter(name -> !name.equals(function.getLastPart())
                                && !context.getFunctionCatalog()
                                        .findOverloads(name)
                                        .isEmpty())
                        .sorted()
                        .toList());
        return context.createErrorAt(
                function.offset(),
                suggestions.isEmpty()
                        ? problem
                        : problem.withHint("Did you mean " + String.join(" or ", suggestions) + "? " + problem.hint()));
    }

    @Override
    public ResolvedType resolveType(TypeName typeName) {
        QualifiedName name = typeName.name();
        for (String schema : context.getSearchSchemas(name)) {
            for (DataType type : context.getFunctionCatalog().findTypes(name.getLastPart())) {
                if (type.schema().equals(schema) && allowList.isAllowed(type)) {
                    context.recordUsedType(type.oid());
                    return new ResolvedType(qualifyType(typeName, type), type.oid());
                }
            }
        }
        throw context.createError(
                ErrorCode.BLOCKED_TYPE, name.offset(), "type " + name + " does not exist or is not allowed");
    }

    private TypeName qualifyType(TypeName typeName, DataType type) {
        int offset = typeName.name().offset();
        if (!typeName.modifiers().stream().allMatch(PolicyFunctionResolver::isModifier)) {
            throw context.createError(
                    ErrorCode.BLOCKED_TYPE, offset, "a type's modifiers must be constants or simple names");
        }
        return new TypeName(
                QualifiedName.of(offset, type.schema(), type.name()), typeName.modifiers(), typeName.bounds());
    }

    /** PostgreSQL reads an identifier in a type modifier as a string, as in {@code geometry(Point, 4326)}. */
    private static boolean isModifier(Expr modifier) {
        return switch (modifier) {
            case Literal _ -> true;
            case ColumnRef identifier -> !identifier.name().isQualified();
            case Operation unaryOperation -> unaryOperation.left() == null && unaryOperation.right() instanceof Literal;
            default -> false;
        };
    }

    @Override
    public QualifiedName resolveCollation(QualifiedName name) {
        if (!context.getFunctionCatalog().isBuiltInCollation(name.getLastPart())
                || !context.getSearchSchemas(name).contains(SYSTEM_SCHEMA)) {
            throw context.createError(
                    ErrorCode.BLOCKED_COLLATION,
                    name.offset(),
                    "collation " + name + " does not exist or is not allowed");
        }
        return QualifiedName.of(name.offset(), SYSTEM_SCHEMA, name.getLastPart());
    }
}
