package dev.postern.admin.check;

import dev.postern.catalog.SecurityCatalog.RoutineSource;
import dev.postern.guard.DangerousFunctions;
import dev.postern.guard.FunctionPatterns;
import dev.postern.policy.EffectivePolicy;
import dev.postern.sql.SqlQuoting;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * A function in ALLOWED_FUNCTIONS that is SECURITY DEFINER, or calls a function that is.
 *
 * @param mayReadData false only if its source shows that it reads no relations other than exempt ones
 * @param mayWrite true if its source may have side effects, in which case no probe calls it
 */
public record SecurityDefinerFunction(RoutineSource routine, boolean mayReadData, boolean mayWrite) {
    private static final Pattern OPAQUE_READ_PATTERN =
            Pattern.compile("(?i)\\b(execute\\b|information_schema\\b|pg_(?!catalog\\b))");
    private static final Pattern WRITE_PATTERN = Pattern.compile(
            "(?i)\\b(insert|update|delete|merge|truncate|execute|call|copy|create(?! or replace function)|alter|drop|grant|revoke|notify|nextval|setval)\\b");
    private static final Pattern WORD_PATTERN = Pattern.compile("\\w+");

    public static List<SecurityDefinerFunction> findAllowed(
            EffectivePolicy effectivePolicy, FunctionPatterns allowedFunctions) {
        return effectivePolicy.getSecurityCatalog().routines().values().stream()
                .flatMap(List::stream)
                .filter(routine -> allowedFunctions.matches(routine.schema(), routine.name()))
                .filter(routine ->
                        collectCallees(effectivePolicy, routine).stream().anyMatch(RoutineSource::isSecurityDefiner))
                .sorted(Comparator.comparing(RoutineSource::toSqlName))
                .map(routine -> new SecurityDefinerFunction(
                        routine,
                        collectCallees(effectivePolicy, routine).stream()
                                .anyMatch(callee -> mayReadData(effectivePolicy, callee)),
                        collectCallees(effectivePolicy, routine).stream().anyMatch(SecurityDefinerFunction::mayWrite)))
                .toList();
    }

    private static Set<RoutineSource> collectCallees(EffectivePolicy effectivePolicy, RoutineSource routine) {
        return effectivePolicy.getLineage().collectCallees(List.of(routine));
    }

    /** Matches a relation name anywhere in the body, because it can follow keywords other than FROM and JOIN. */
    private static boolean mayReadData(EffectivePolicy effectivePolicy, RoutineSource routine) {
        String body = SqlQuoting.foldCase(routine.body()).replace("\"", "");
        return body.isEmpty()
                || OPAQUE_READ_PATTERN.matcher(body).find()
                || effectivePolicy.getSecurityCatalog().relations().values().stream()
                        .anyMatch(relation -> body.contains(
                                        SqlQuoting.foldCase(relation.name()).replace("\"", ""))
                                && !effectivePolicy.isExempt(relation));
    }

    private static boolean mayWrite(RoutineSource routine) {
        return routine.body().isEmpty()
                || WRITE_PATTERN.matcher(routine.body()).find()
                || WORD_PATTERN
                        .matcher(routine.body())
                        .results()
                        .anyMatch(word -> DangerousFunctions.findSideEffect(SqlQuoting.foldCase(word.group()))
                                .isPresent());
    }
}
