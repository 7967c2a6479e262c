package dev.postern.analyzer;

import dev.postern.sql.AuxiliaryNode.Cte;
import dev.postern.sql.AuxiliaryNode.Cycle;
import dev.postern.sql.AuxiliaryNode.Search;
import dev.postern.sql.SqlQuoting;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Resolves one CTE. Under WITH RECURSIVE it is resolved on first use, because CTEs may reference later ones. */
final class CteAnalyzer implements CteBinding {
    private final Cte originalCte;
    private final String printedName;
    private final AnalysisContext context;
    private final QueryAnalyzer queryAnalyzer;
    private final Scope scope;
    /** The columns that SEARCH and CYCLE add. */
    private final List<Field> addedFields;

    private boolean isResolutionStarted;
    private boolean isSelfReferencing;
    private @Nullable List<Field> fields;
    private @Nullable Cte resolvedCte;

    CteAnalyzer(Cte originalCte, Scope scope, AnalysisContext context, QueryAnalyzer queryAnalyzer) {
        this.scope = scope;
        this.addedFields = listAddedFields(originalCte);
        this.originalCte = originalCte;
        // Tables are printed schema-qualified and CTEs under a generated name, so neither can shadow the other.
        this.printedName = context.createUniqueName("with");
        this.context = context;
        this.queryAnalyzer = queryAnalyzer;
    }

    @Override
    public String getPrintedName() {
        return printedName;
    }

    @Override
    public List<Field> resolveFields(int offset) {
        if (!isResolutionStarted) {
            var _ = resolveCte();
        }
        if (fields == null) {
            throw new AnalysisException(
                    AnalysisException.Kind.INVALID_SYNTAX,
                    offset,
                    "the recursive query " + SqlQuoting.quoteIdentifier(originalCte.name())
                            + " can refer to itself only after its UNION");
        }
        isSelfReferencing |= resolvedCte == null;
        return fields;
    }

    Cte resolveCte() {
        if (resolvedCte != null) {
            return resolvedCte;
        }
        isResolutionStarted = true;
        ResolvedQuery resolvedQuery = queryAnalyzer.resolveQuery(
                originalCte.query(), scope, anchorFields -> fields = createOutputFields(anchorFields));
        List<Field> allFields = createOutputFields(resolvedQuery.results());
        var columnResolver = new ColumnResolver(context);
        if (isSelfReferencing && fields != null) {
            // The recursive part was checked against the anchor's restricted columns, so it must not add more.
            for (int i = 0; i < Math.min(allFields.size(), fields.size()); i++) {
                columnResolver.checkValueUse(
                        fields.get(i).isRestricted() ? List.of() : List.of(allFields.get(i)),
                        "only the recursive part of a query",
                        originalCte.offset());
            }
        }
        Search search = originalCte.search();
        Cycle cycle = originalCte.cycle();
        Stream.concat(
                        search == null ? Stream.empty() : search.columns().stream(),
                        cycle == null ? Stream.empty() : cycle.columns().stream())
                .forEach(name -> columnResolver.checkValueUse(
                        Scope.filterByName(allFields, name), "SEARCH and CYCLE", originalCte.offset()));
        fields = allFields;
        resolvedCte = new Cte(
                printedName,
                Field.getNames(allFields.subList(0, allFields.size() - addedFields.size())),
                originalCte.materialized(),
                resolvedQuery.query(),
                search,
                cycle,
                originalCte.offset());
        return resolvedCte;
    }

    /** Returns {@code results} with the CTE's column aliases applied, followed by the SEARCH and CYCLE columns. */
    private List<Field> createOutputFields(List<Field> results) {
        var outputFields = new ArrayList<>(
                FromAnalyzer.renameFields(results, originalCte.columns(), printedName, originalCte.offset(), context));
        outputFields.addAll(addedFields);
        return outputFields;
    }

    private static List<Field> listAddedFields(Cte cte) {
        var addedFields = new ArrayList<Field>();
        Search search = cte.search();
        if (search != null) {
            addedFields.add(Field.ofUnknownSource(search.sequenceColumn(), RowType.SCALAR));
        }
        Cycle cycle = cte.cycle();
        if (cycle != null) {
            addedFields.add(Field.ofUnknownSource(cycle.markColumn(), RowType.SCALAR));
            addedFields.add(Field.ofUnknownSource(cycle.pathColumn(), RowType.SCALAR));
        }
        return addedFields;
    }
}
