package dev.postern.gate;

import dev.postern.analyzer.Analysis;
import dev.postern.analyzer.AnalysisException;
import dev.postern.analyzer.Analyzer;
import dev.postern.analyzer.ResolvedRelation;
import dev.postern.catalog.FunctionCatalog;
import dev.postern.config.PolicySettings;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.guard.DangerousFunctions;
import dev.postern.guard.FunctionPatterns;
import dev.postern.guard.SqlLengthLimit;
import dev.postern.policy.AllowedRelation;
import dev.postern.policy.EffectivePolicy;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.ProblemException;
import dev.postern.sql.AstWalker;
import dev.postern.sql.FromItem.Table;
import dev.postern.sql.Node;
import dev.postern.sql.ParseException;
import dev.postern.sql.Parser;
import dev.postern.sql.SqlPrinter;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Authorizes and rewrites queries against one catalog snapshot, without a connection. Thread-safe. */
public final class Gate {
    private final EffectivePolicy effectivePolicy;
    private final FunctionAllowList allowList;
    private final OperatorChecker operatorChecker;
    private final Map<Long, ResolvedRelation> relationCache = new ConcurrentHashMap<>();
    private final SqlLengthLimit lengthLimit;
    private final @Nullable String maskKey;

    public Gate(EffectivePolicy effectivePolicy, FunctionCatalog functionCatalog, Settings settings) {
        Stream<Long> columnTypes = effectivePolicy.getRelations().stream()
                .flatMap(relation -> relation.getVisibleColumns().stream())
                .filter(column -> column.mask() == null)
                .map(TableWrapper::getTypeOid);
        this.effectivePolicy = effectivePolicy;
        this.allowList = new FunctionAllowList(functionCatalog, FunctionPatterns.of(settings), columnTypes);
        this.operatorChecker = new OperatorChecker(allowList);
        this.lengthLimit = SqlLengthLimit.of(settings);
        this.maskKey = settings.find(PolicySettings.MASK_KEY).orElse(null);
    }

    /**
     * Returns a warning for each entry of ALLOWED_FUNCTIONS that has no effect in policy mode.
     *
     * @throws SettingsException if an entry is malformed
     */
    public static List<String> checkSettings(Settings settings) {
        return FunctionPatterns.of(settings).entries().stream()
                .filter(entry -> !entry.isPrefix())
                .flatMap(entry -> DangerousFunctions.findSideEffect(entry.name()).stream()
                        .map(sideEffect -> "ALLOWED_FUNCTIONS: " + entry.text() + " " + sideEffect.getDescription()
                                + ", so policy mode ignores this entry."))
                .toList();
    }

    /**
     * Parses, analyzes and authorizes {@code sql}, and prints the SQL to send to PostgreSQL.
     *
     * @param parameterCount the number of values that the caller supplied for $1, $2, ...
     * @param tenant the tenant whose key hashes masked values, or null if there are no tenants
     * @throws ProblemException with a {@code BLOCKED_*} code if the query is rejected
     */
    public ApprovedQuery approveQuery(String sql, int parameterCount, @Nullable String tenant) {
        return approveQuery(sql, parameterCount, tenant, _ -> {});
    }

    /** Also passes each allowed relation to {@code onRead} as it is resolved, even if the query is then rejected. */
    public ApprovedQuery approveQuery(
            String sql, int parameterCount, @Nullable String tenant, Consumer<AllowedRelation> onRead) {
        if (lengthLimit.isExceededBy(sql)) {
            throw ErrorCode.BLOCKED_TOO_LONG.createException(
                    "the query is longer than " + lengthLimit.maxLength() + " characters");
        }
        var context = new GateContext(sql, allowList);
        var accessControl = new PolicyAccessControl(effectivePolicy, context, parameterCount);
        Analysis analysis = analyzeQuery(sql, context, accessControl, onRead);
        accessControl.checkLastParameterUsed();
        var maskRewriter = new MaskRewriter(parameterCount);
        Node groupedQuery = GroupByRewriter.rewriteQuery(analysis, accessControl, context);
        String printedSql = SqlPrinter.print(rewriteNode(groupedQuery, context, accessControl, maskRewriter));
        return new ApprovedQuery(
                printedSql, maskRewriter.createKeyParameters(maskKey, tenant), accessControl.listReadRelations());
    }

    /** INVARIANT: each name is authorized as it is resolved, so no later error can depend on a hidden object. */
    private Analysis analyzeQuery(
            String sql, GateContext context, PolicyAccessControl accessControl, Consumer<AllowedRelation> onRead) {
        var relationResolver = new PolicyRelationResolver(effectivePolicy, relationCache, context, onRead);
        var functionResolver = new PolicyFunctionResolver(context);
        try {
            return Analyzer.analyze(Parser.parse(sql), relationResolver, functionResolver, accessControl);
        } catch (ParseException e) {
            throw RejectionMapper.mapParseError(e);
        } catch (AnalysisException e) {
            throw new RejectionMapper(context, relationResolver, functionResolver).mapAnalysisError(e);
        }
    }

    /** Checks operators and wraps tables. Both depend on the whole query: on its types, and on the columns it reads. */
    private Node rewriteNode(
            Node node, GateContext context, PolicyAccessControl accessControl, MaskRewriter maskRewriter) {
        Node rewrittenNode = operatorChecker.checkOperators(
                AstWalker.mapChildren(node, child -> rewriteNode(child, context, accessControl, maskRewriter)),
                context);
        if (rewrittenNode instanceof Table table && table.alias() != null) {
            TableWrapper wrapper = accessControl.findWrapper(table.alias().name());
            return wrapper != null && wrapper.isWrapped() ? wrapper.wrapInSubquery(table, maskRewriter) : table;
        }
        return rewrittenNode;
    }
}
