package dev.postern.tool;

import dev.postern.audit.AuditLog;
import dev.postern.datasource.DataSource;
import dev.postern.datasource.DatabaseBackend;
import dev.postern.datasource.DatabaseRegistry;
import dev.postern.datasource.Principal;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.util.text.ControlCharacterEscaper;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/** Executes every tool call, resource read, prompt and completion, on every transport. */
public final class CallPipeline {
    private final DatabaseRegistry databases;
    private final @Nullable AuditLog auditLog;
    private final ActiveCalls activeCalls;

    public CallPipeline(DatabaseRegistry databases, @Nullable AuditLog auditLog, ActiveCalls activeCalls) {
        this.databases = databases;
        this.auditLog = auditLog;
        this.activeCalls = activeCalls;
    }

    /**
     * Selects the database, maps the identity, validates the arguments, runs the handler and audits the outcome.
     *
     * <p>INVARIANT: neither a result nor an error is returned before its audit record is durable.
     *
     * @throws ProblemException with the error as the caller may see it. The audit record has the original
     */
    public <R> R execute(
            Operation<R> operation, Map<String, ? extends @Nullable Object> rawArguments, RequestContext request) {
        OperationSignature signature = operation.signature();
        // The audit log gets the coerced values, because it redacts passwords in params by array index.
        Map<String, @Nullable Object> values = ArgumentCoercion.coerceArguments(signature, rawArguments);
        DatabaseBackend database =
                operation.databaseSelector().selectDatabase(databases, values.get(DatabaseSelector.ARGUMENT_NAME));
        Principal principal = database.resolvePrincipal(request.identity());
        var recorder = new AuditRecorder(auditLog, request, principal.tenant(), signature.name(), values);
        var dataSource = new DataSource(database, principal, request.cancellation(), recorder);

        activeCalls.add(request.cancellation());
        try {
            R result;
            try {
                var arguments = new ToolArguments(signature, values);
                recorder.setTarget(database.getInfo().name(), operation.fixedSql());
                request.cancellation().throwIfCancelled();
                var context =
                        new CallContext(arguments, request, database.getInfo().limits(), recorder);
                result = runHandler(operation, context, dataSource);
            } catch (RuntimeException | StackOverflowError | OutOfMemoryError e) {
                Problem problem = toProblem(e, signature);
                recorder.recordOutcome(problem);
                throw dataSource.toClientProblem(problem, recorder.getSql()).toException();
            }
            recorder.recordOutcome(null);
            return result;
        } catch (ProblemException e) {
            if (operation.isDatabaseTool()) {
                updateSessionAfterFailure(operation, rawArguments, request, database, e.getProblem());
            }
            throw recorder.addCorrelationId(e.getProblem()).toException();
        } finally {
            activeCalls.remove(request.cancellation());
        }
    }

    /**
     * Audits a call that is rejected before it can be executed, such as that of an unknown prompt.
     *
     * @return the error for the caller
     */
    public Problem rejectCall(
            String name, Map<String, ? extends @Nullable Object> arguments, RequestContext request, Problem problem) {
        DatabaseBackend database =
                DatabaseSelector.BY_ARGUMENT.selectDatabase(databases, arguments.get(DatabaseSelector.ARGUMENT_NAME));
        return recordRejection(name, arguments, null, database, request, problem);
    }

    /** Audits a write by a caller without the write scope, which a transport has rejected. */
    void rejectWrite(
            Operation<?> operation, Map<String, ? extends @Nullable Object> rawArguments, RequestContext request) {
        Map<String, @Nullable Object> values = ArgumentCoercion.coerceArguments(operation.signature(), rawArguments);
        DatabaseBackend database =
                operation.databaseSelector().selectDatabase(databases, values.get(DatabaseSelector.ARGUMENT_NAME));
        var _ = recordRejection(
                operation.signature().name(),
                values,
                operation.fixedSql(),
                database,
                request,
                database.createWriteAccessProblem());
    }

    private Problem recordRejection(
            String name,
            Map<String, ? extends @Nullable Object> arguments,
            @Nullable String fixedSql,
            DatabaseBackend database,
            RequestContext request,
            Problem problem) {
        String tenant = database.resolvePrincipal(request.identity()).tenant();
        var recorder = new AuditRecorder(auditLog, request, tenant, name, arguments);
        recorder.setTarget(database.getInfo().name(), fixedSql);
        try {
            recorder.recordOutcome(problem);
            return recorder.addCorrelationId(problem);
        } catch (ProblemException e) {
            return recorder.addCorrelationId(e.getProblem());
        }
    }

    /** Runs the call read-only if it could write, but does not name one of several databases. */
    private <R> R runHandler(Operation<R> operation, CallContext context, DataSource dataSource) {
        boolean needsDatabaseToWrite = operation.signature().effect() == ToolSpec.Effect.MAY_WRITE
                && operation.databaseSelector().hasParameter(databases)
                && context.request().identity().mayWrite()
                && context.arguments().findValue(DatabaseSelector.ARGUMENT_NAME).isEmpty();
        if (!needsDatabaseToWrite) {
            return runBehindBarriers(operation, context, dataSource);
        }
        return ReadOnlyAttempt.run(
                dataSource,
                readOnlySource -> runBehindBarriers(operation, context, readOnlySource),
                () -> context.arguments()
                        .createInvalidArgumentsError(
                                "database is required for a statement that may write. The databases are "
                                        + String.join(", ", databases.getNames())));
    }

    private static <R> R runBehindBarriers(Operation<R> operation, CallContext context, DataSource dataSource) {
        RequestSequence.Entry entry = context.request().sequenceEntry();
        return entry == null || !operation.isDatabaseTool()
                ? operation.handler().apply(context, dataSource)
                : entry.runUnlessBlocked(
                        dataSource, allowedSource -> operation.handler().apply(context, allowedSource));
    }

    /** Sets the barriers for the calls that depend on the failed one, and acknowledges a reported session loss. */
    private void updateSessionAfterFailure(
            Operation<?> operation,
            Map<String, ? extends @Nullable Object> arguments,
            RequestContext request,
            DatabaseBackend database,
            Problem problem) {
        RequestSequence.Entry entry = request.sequenceEntry();
        if (entry != null && arguments.get("sql") instanceof String sql) {
            Object requestedName = arguments.get(DatabaseSelector.ARGUMENT_NAME);
            for (String name : operation.databaseSelector().findAffectedDatabases(databases, requestedName, sql)) {
                entry.recordFailure(name, sql);
            }
        }
        // A cancelled call has no response, so it does not report the loss.
        if (problem.hasCode(ErrorCode.SESSION_LOST) && !request.cancellation().isCancelled()) {
            database.acknowledgeSessionLoss();
        }
    }

    private static Problem toProblem(Throwable failure, OperationSignature signature) {
        if (failure instanceof ProblemException problemException) {
            return problemException.getProblem();
        }
        LoggerFactory.getLogger(CallPipeline.class)
                .error("{} failed", ControlCharacterEscaper.escapeText(signature.name()), failure);
        return ErrorCode.INTERNAL_ERROR.createProblem("Postern could not finish the call.");
    }
}
