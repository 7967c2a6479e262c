package dev.postern.audit;

import dev.postern.problem.Problem;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The audit data of one call. {@link AuditLog} adds the time and the hash chain fields, and redacts passwords.
 *
 * @param relations names in the form {@code schema.table}
 * @param problem the complete error, even if the client receives a redacted one
 * @param rowCount the number of rows returned or changed
 */
public record AuditRecord(
        Kind kind,
        Request request,
        List<String> relations,
        Verdict verdict,
        @Nullable Problem problem,
        @Nullable Long rowCount,
        Duration duration) {

    public enum Kind {
        /** A completed call that changed no data. */
        CALL,
        /** A write that is about to run. */
        INTENT,
        /** The result of the write that has the same correlation ID. */
        OUTCOME
    }

    /**
     * The caller and the input of a call.
     *
     * @param arguments all tool arguments, as plain JSON values; an entry that duplicates {@code sql} is not stored
     */
    public record Request(
            String correlationId,
            String caller,
            @Nullable String tenant,
            @Nullable String client,
            @Nullable String database,
            String tool,
            @Nullable String sql,
            Map<String, ? extends @Nullable Object> arguments) {}

    public static AuditRecord createIntent(Request request) {
        return new AuditRecord(Kind.INTENT, request, List.of(), Verdict.ALLOWED, null, null, Duration.ZERO);
    }
}
