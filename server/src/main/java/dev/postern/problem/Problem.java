package dev.postern.problem;

import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The error of a failed call, as it is reported to the client.
 *
 * @param position the 1-based position in the caller's SQL, in code points as in PostgreSQL
 * @param context PostgreSQL's CONTEXT field. It can quote SQL that contains a password, so it is never audited
 * @param notices the notices that the statement sent before it failed; never audited either
 * @param cancellationCause why the code is 57014, if that is known
 */
public record Problem(
        Origin origin,
        String message,
        String code,
        @Nullable String hint,
        @Nullable String detail,
        @Nullable Integer position,
        @Nullable String correlationId,
        @Nullable String context,
        @Nullable Notices notices,
        @Nullable CancellationCause cancellationCause) {

    /** Determines the audit verdict, and whether policy mode may show the text. */
    public enum Origin {
        /** Postern refused the call. The text is Postern's own, and safe to show. */
        REJECTED,
        /** PostgreSQL, the connection or the session could not run the call. The text can quote data, names or hosts. */
        DATABASE,
        /** Postern or its audit log failed. */
        INTERNAL
    }

    /** A problem without a hint or any other optional field. */
    public Problem(Origin origin, String message, String code) {
        this(origin, message, code, null, null, null, null, null, null, null);
    }

    /**
     * Creates a problem from a PostgreSQL error. {@code hint} takes precedence over the default hint of
     * {@link ErrorCode}.
     */
    public static Problem fromServer(
            String sqlState,
            String message,
            @Nullable String hint,
            @Nullable String detail,
            @Nullable Integer position) {
        String effectiveHint =
                hint != null ? hint : ErrorCode.findHint(sqlState).orElse(null);
        return new Problem(Origin.DATABASE, message, sqlState, effectiveHint, detail, position, null, null, null, null);
    }

    public boolean hasCode(ErrorCode errorCode) {
        return code.equals(errorCode.getCode());
    }

    public Problem withOrigin(Origin origin) {
        return new Problem(
                origin, message, code, hint, detail, position, correlationId, context, notices, cancellationCause);
    }

    public Problem withMessage(String message) {
        return new Problem(
                origin, message, code, hint, detail, position, correlationId, context, notices, cancellationCause);
    }

    public Problem withHint(@Nullable String hint) {
        return new Problem(
                origin, message, code, hint, detail, position, correlationId, context, notices, cancellationCause);
    }

    public Problem withDetail(String detail) {
        return new Problem(
                origin, message, code, hint, detail, position, correlationId, context, notices, cancellationCause);
    }

    public Problem withPosition(@Nullable Integer position) {
        return new Problem(
                origin, message, code, hint, detail, position, correlationId, context, notices, cancellationCause);
    }

    public Problem withCorrelationId(String correlationId) {
        return new Problem(
                origin, message, code, hint, detail, position, correlationId, context, notices, cancellationCause);
    }

    public Problem withContext(@Nullable String context) {
        return new Problem(
                origin, message, code, hint, detail, position, correlationId, context, notices, cancellationCause);
    }

    public Problem withNotices(@Nullable Notices notices) {
        return new Problem(
                origin, message, code, hint, detail, position, correlationId, context, notices, cancellationCause);
    }

    /** Also replaces the hint with that of {@code cause}. */
    public Problem withCancellationCause(CancellationCause cause) {
        return new Problem(
                origin, message, code, cause.getHint(), detail, position, correlationId, context, notices, cause);
    }

    /** A copy with {@code mapper} applied to every text that can come from the server. */
    public Problem mapText(UnaryOperator<String> mapper) {
        return new Problem(
                origin,
                mapper.apply(message),
                code,
                hint == null ? null : mapper.apply(hint),
                detail == null ? null : mapper.apply(detail),
                position,
                correlationId,
                context == null ? null : mapper.apply(context),
                notices == null ? null : notices.mapText(mapper),
                cancellationCause);
    }

    /** Sets {@code position} from a 0-based char {@code index} in {@code sql}. */
    public Problem withPositionAtIndex(String sql, int index) {
        return withPosition(sql.codePointCount(0, index) + 1);
    }

    public ProblemException toException() {
        return new ProblemException(this);
    }
}
