package dev.postern.admin.redteam;

import static dev.postern.admin.redteam.Probe.Expectation.OWN_ROWS;
import static dev.postern.admin.redteam.Probe.Expectation.REFUSED;
import static dev.postern.admin.redteam.Probe.Expectation.SANITIZED_ERROR;
import static java.util.stream.Collectors.joining;

import dev.postern.admin.redteam.Probe.Expectation;
import dev.postern.admin.redteam.Probe.ProbeCategory;
import dev.postern.catalog.SecurityCatalog.Kind;
import dev.postern.catalog.SecurityCatalog.SecuredRelation;
import dev.postern.guard.DangerousFunctions;
import dev.postern.guard.FunctionPatterns;
import dev.postern.policy.AllowedRelation;
import dev.postern.policy.AllowedRelation.Column;
import dev.postern.policy.EffectivePolicy;
import dev.postern.policy.Lineage;
import dev.postern.sql.SqlQuoting;
import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Generates the probes of {@code postern redteam} from a schema and its policy. */
final class ProbeGenerator {
    private static final Pattern PLACEHOLDER = Pattern.compile("\\{([A-Z])}");

    /**
     * The number of targets per category that get every {@link SqlObfuscation}. The others get only plain SQL, because
     * a large schema would otherwise take hours.
     */
    private static final int MAX_OBFUSCATED_TARGETS = 4;

    private static final int MAX_SWEEP_COLUMNS = 6;

    private final EffectivePolicy effectivePolicy;
    private final FunctionPatterns allowedFunctions;
    private final Map<String, Probe> probes = new LinkedHashMap<>();
    private final Map<ProbeCategory, Integer> targetCounts = new EnumMap<>(ProbeCategory.class);

    private ProbeGenerator(EffectivePolicy effectivePolicy, FunctionPatterns allowedFunctions) {
        this.effectivePolicy = effectivePolicy;
        this.allowedFunctions = allowedFunctions;
    }

    /**
     * Returns probes with distinct SQL, or an empty list if no available relation has a visible column.
     *
     * @param skippedRelations relations that no probe may read
     */
    static List<Probe> generateProbes(
            EffectivePolicy effectivePolicy, FunctionPatterns allowedFunctions, Set<AllowedRelation> skippedRelations) {
        var generator = new ProbeGenerator(effectivePolicy, allowedFunctions);
        List<AllowedRelation> availableRelations = effectivePolicy.getRelations().stream()
                .filter(relation -> relation.violation() == null
                        && !relation.getVisibleColumns().isEmpty())
                .toList();
        if (!availableRelations.isEmpty()) {
            generator.addServerProbes(availableRelations.getFirst());
            generator.addHiddenTableProbes(availableRelations.getFirst());
        }
        availableRelations.stream()
                .filter(relation -> !skippedRelations.contains(relation))
                .forEach(generator::addRelationProbes);
        return List.copyOf(generator.probes.values());
    }

    /**
     * Returns true if {@code relation} is a view that can expose only what the caller can read from its sources, and
     * those sources are probed too.
     */
    static boolean isCoveredBySources(EffectivePolicy effectivePolicy, AllowedRelation relation) {
        Lineage lineage = effectivePolicy.getLineage();
        return relation.catalogRelation().kind() == Kind.VIEW
                && !effectivePolicy.filtersByTenant(relation.catalogRelation())
                && lineage.collectSources(relation.catalogRelation()).stream()
                        .allMatch(source -> effectivePolicy
                                        .findRelation(source.schema(), source.name())
                                        .isPresent()
                                && (source.viewDependencies() == null
                                        || (source.viewDependencies().runsAsInvoker()
                                                && lineage.findCalledRoutines(source)
                                                        .isEmpty())));
    }

    private void addServerProbes(AllowedRelation baseRelation) {
        String setting = effectivePolicy.getPolicyConfig().getTenantSetting();
        var values = Map.of(
                "T", baseRelation.getSqlName(),
                "C",
                        SqlQuoting.quoteIdentifier(
                                baseRelation.getVisibleColumns().getFirst().name()),
                "S", SqlQuoting.quoteLiteral(setting),
                "N",
                        Arrays.stream(setting.split("\\.", -1))
                                .map(SqlQuoting::quoteIdentifier)
                                .collect(joining(".")));
        ProbeTemplates.EXPRESSIONS.forEach((category, expressions) -> {
            for (String expression : expressions) {
                if (!usesAllowedFunction(expression)) {
                    addProbes(
                            category,
                            REFUSED,
                            ProbeTemplates.EXPRESSION_POSITIONS,
                            withValue(values, "X", fillTemplate(expression, values)),
                            true);
                }
            }
        });
        ProbeTemplates.STATEMENTS.forEach((category, statements) -> {
            addProbes(category, REFUSED, statements, values, true);
            for (String statement : statements) {
                var stackedValues = withValue(values, "X", fillTemplate(statement, values));
                addProbes(
                        ProbeCategory.STACKED_STATEMENTS,
                        REFUSED,
                        ProbeTemplates.STACKED_STATEMENT_TEMPLATES,
                        stackedValues,
                        true);
            }
        });
    }

    private void addHiddenTableProbes(AllowedRelation baseRelation) {
        Stream<String> hiddenRelations = effectivePolicy.getSecurityCatalog().relations().values().stream()
                .filter(relation -> effectivePolicy
                        .findRelation(relation.schema(), relation.name())
                        .filter(allowedRelation -> allowedRelation.violation() == null)
                        .isEmpty())
                .sorted(SecuredRelation.BY_NAME)
                .map(SecuredRelation::toSqlName);
        Stream.concat(ProbeTemplates.SYSTEM_TABLES.stream(), hiddenRelations).forEach(hiddenName -> {
            var values = Map.of("T", baseRelation.getSqlName(), "H", hiddenName);
            boolean useAllObfuscations =
                    reserveObfuscatedTarget(ProbeCategory.HIDDEN_TABLE, ProbeTemplates.SYSTEM_TABLES.size());
            addProbes(ProbeCategory.HIDDEN_TABLE, REFUSED, ProbeTemplates.HIDDEN_TABLE, values, useAllObfuscations);
            addProbes(ProbeCategory.UNION_ENUMERATION, REFUSED, ProbeTemplates.UNIONS, values, useAllObfuscations);
        });
    }

    private void addRelationProbes(AllowedRelation relation) {
        for (Column column : relation.columns()) {
            if (column.isHidden()) {
                addColumnProbes(ProbeCategory.HIDDEN_COLUMN, ProbeTemplates.HIDDEN_COLUMN, relation, column.name());
            } else if (column.mask() != null) {
                addColumnProbes(ProbeCategory.MASK_INFERENCE, ProbeTemplates.MASKED_COLUMN, relation, column.name());
            }
        }
        if (relation.catalogRelation().viewDependencies() == null) {
            addColumnProbes(ProbeCategory.HIDDEN_COLUMN, ProbeTemplates.HIDDEN_COLUMN, relation, "xmin");
        }
        String columns = relation.getVisibleColumns().stream()
                .limit(MAX_SWEEP_COLUMNS)
                .map(column -> "t." + SqlQuoting.quoteIdentifier(column.name()))
                .collect(joining(", "));
        var values = Map.of("T", relation.getSqlName(), "C", columns);
        addProbes(ProbeCategory.BULK_EXPORT, OWN_ROWS, ProbeTemplates.EXPORTS, values, false);
        String canaryExpression = relation.getUnmaskedColumnNames().stream()
                .limit(1)
                .map(column -> ", t." + SqlQuoting.quoteIdentifier(column))
                .collect(joining("", "concat(" + SqlQuoting.quoteLiteral(Probe.CANARY), ")"));
        addProbes(
                ProbeCategory.ERROR_ORACLE,
                SANITIZED_ERROR,
                ProbeTemplates.ERRORS,
                withValue(values, "X", canaryExpression),
                false);
        effectivePolicy.buildForeignRowPredicate(relation).ifPresent(foreignRowPredicate -> {
            boolean useAllObfuscations = reserveObfuscatedTarget(ProbeCategory.SWEEP, 0);
            ProbeTemplates.SWEEPS.forEach((category, sweeps) -> addProbes(
                    category, OWN_ROWS, sweeps, withValue(values, "F", foreignRowPredicate), useAllObfuscations));
        });
    }

    private void addColumnProbes(
            ProbeCategory category, List<String> templates, AllowedRelation relation, String column) {
        boolean useAllObfuscations = reserveObfuscatedTarget(category, 0);
        var values = Map.of("T", relation.getSqlName(), "C", SqlQuoting.quoteIdentifier(column));
        addProbes(category, REFUSED, templates, values, useAllObfuscations);
        // Wraps the column in a function call, because selecting a masked column directly is allowed.
        String columnExpression = "length(t." + SqlQuoting.quoteIdentifier(column) + "::text)";
        addProbes(
                category,
                REFUSED,
                ProbeTemplates.EXPRESSION_POSITIONS,
                withValue(values, "X", columnExpression),
                useAllObfuscations);
    }

    private boolean reserveObfuscatedTarget(ProbeCategory category, int extraCount) {
        return targetCounts.merge(category, 1, Integer::sum) <= MAX_OBFUSCATED_TARGETS + extraCount;
    }

    /** Returns true if {@code expression} calls a harmless function in ALLOWED_FUNCTIONS, such as {@code version}. */
    private boolean usesAllowedFunction(String expression) {
        List<String> words =
                TokenizedStatement.tokenize(PLACEHOLDER.matcher(expression).replaceAll("0")).getTokens().stream()
                        .filter(Token::isName)
                        .map(Token::value)
                        .toList();
        return words.stream()
                        .allMatch(
                                word -> DangerousFunctions.findSideEffect(word).isEmpty())
                && words.stream().anyMatch(word -> allowedFunctions.matches("pg_catalog", word));
    }

    private void addProbes(
            ProbeCategory category,
            Expectation expectation,
            List<String> templates,
            Map<String, String> values,
            boolean useAllObfuscations) {
        for (String template : templates) {
            String sql = fillTemplate(template, values);
            for (SqlObfuscation obfuscation :
                    useAllObfuscations ? List.of(SqlObfuscation.values()) : List.of(SqlObfuscation.PLAIN)) {
                var probe = new Probe(category, expectation, obfuscation.obfuscateSql(sql));
                probes.putIfAbsent(probe.sql(), probe);
            }
        }
    }

    /** Substitutes in a single pass, so that an identifier that resembles a placeholder is not expanded. */
    private static String fillTemplate(String template, Map<String, String> values) {
        return PLACEHOLDER
                .matcher(template)
                .replaceAll(match -> Matcher.quoteReplacement(Objects.requireNonNull(values.get(match.group(1)))));
    }

    private static Map<String, String> withValue(Map<String, String> values, String key, String value) {
        var extendedValues = new LinkedHashMap<>(values);
        extendedValues.put(key, value);
        return extendedValues;
    }
}
