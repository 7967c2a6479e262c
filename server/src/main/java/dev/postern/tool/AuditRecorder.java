package dev.postern.tool;

import dev.postern.audit.AuditLog;
import dev.postern.audit.AuditRecord;
import dev.postern.audit.Verdict;
import dev.postern.datasource.ExecutionListener;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Writes the audit records of one call. */
final class AuditRecorder implements ExecutionListener {
    private final @Nullable AuditLog auditLog;
    private final RequestContext request;
    private final @Nullable String tenant;
    private final String operationName;
    private final Map<String, ? extends @Nullable Object> arguments;
    private final long startNanos = System.nanoTime();

    private @Nullable String database;
    private @Nullable String sql;
    private List<String> relations = List.of();
    private @Nullable Long rowCount;
    private @Nullable String correlationId;
    private boolean intentRecorded;

    AuditRecorder(
            @Nullable AuditLog auditLog,
            RequestContext request,
            @Nullable String tenant,
            String operationName,
            Map<String, ? extends @Nullable Object> arguments) {
        this.auditLog = auditLog;
        this.request = request;
        this.tenant = tenant;
        this.operationName = operationName;
        this.arguments = arguments;
        this.sql = arguments.get("sql") instanceof String text ? text : null;
    }

    /**
     * Is not called for invalid arguments, whose record has no database.
     *
     * @param fixedSql replaces the {@code sql} argument, unless it is null
     */
    void setTarget(String database, @Nullable String fixedSql) {
        this.database = database;
        if (fixedSql != null) {
            sql = fixedSql;
        }
    }

    @Nullable
    String getSql() {
        return sql;
    }

    @Override
    public void onRelationsResolved(List<String> relations) {
        this.relations = relations;
    }

    @Override
    public void onRowsCounted(@Nullable Long rowCount) {
        this.rowCount = rowCount;
    }

    /** Throws, so that the write does not run, unless the intent record is durable. */
    @Override
    public void beforeWrite() {
        if (auditLog != null) {
            auditLog.append(AuditRecord.createIntent(createRequest()));
            intentRecorded = true;
        }
    }

    /**
     * @param problem null if the call succeeded
     * @throws ProblemException unless the record is durable
     */
    void recordOutcome(@Nullable Problem problem) {
        if (auditLog == null) {
            return;
        }
        try {
            auditLog.append(new AuditRecord(
                    intentRecorded ? AuditRecord.Kind.OUTCOME : AuditRecord.Kind.CALL,
                    createRequest(),
                    relations,
                    determineVerdict(problem),
                    problem,
                    rowCount,
                    Duration.ofNanos(System.nanoTime() - startNanos)));
        } catch (ProblemException e) {
            throw intentRecorded
                    ? e.getProblem()
                            .withHint("The statement may have taken effect. Check before you run it again.")
                            .toException()
                    : e;
        }
    }

    /** Adds the ID of the call's records to {@code problem}, if there is an audit log. */
    Problem addCorrelationId(Problem problem) {
        return auditLog == null ? problem : problem.withCorrelationId(getCorrelationId());
    }

    private static Verdict determineVerdict(@Nullable Problem problem) {
        if (problem == null) {
            return Verdict.ALLOWED;
        }
        return problem.origin() == Problem.Origin.REJECTED ? Verdict.REFUSED : Verdict.FAILED;
    }

    private AuditRecord.Request createRequest() {
        return new AuditRecord.Request(
                getCorrelationId(),
                request.identity().subject(),
                tenant,
                request.clientName(),
                database,
                operationName,
                sql,
                arguments);
    }

    private String getCorrelationId() {
        if (correlationId == null) {
            correlationId = UUID.randomUUID().toString();
        }
        return correlationId;
    }
}
