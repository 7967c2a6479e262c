package dev.postern.tool;

import dev.postern.datasource.CallLimits;
import dev.postern.problem.Notices;
import dev.postern.problem.Problem;
import dev.postern.util.json.JsonObject;
import dev.postern.util.json.JsonWriter;
import dev.postern.util.text.TextTruncation;
import org.jspecify.annotations.Nullable;

/** Serializes a problem as JSON. An error can quote a whole value, so its texts are truncated to the byte limit. */
final class ProblemSerializer {
    /** Keeps the message readable when {@code maxResultBytes} is very small. */
    private static final int MIN_TEXT_LENGTH = 300;

    private ProblemSerializer() {}

    static String serializeProblem(Problem problem, int maxResultBytes) {
        Notices notices = problem.notices();
        for (int maxLength = Math.max(maxResultBytes, MIN_TEXT_LENGTH);
                ;
                maxLength = Math.max(maxLength / 2, MIN_TEXT_LENGTH)) {
            JsonObject json = new JsonObject()
                    .put("message", truncateText(problem.message(), maxLength))
                    .put("code", problem.code())
                    .putIfPresent("hint", truncateText(problem.hint(), maxLength))
                    .putIfPresent("detail", truncateText(problem.detail(), maxLength))
                    .putIfPresent("context", truncateText(problem.context(), maxLength))
                    .putIfPresent("position", problem.position())
                    .putIfPresent(
                            "notices", notices == null ? null : notices.format(maxLength / CallLimits.NOTICES_DIVISOR))
                    .putIfPresent("correlationId", problem.correlationId());
            if (maxLength == MIN_TEXT_LENGTH || JsonWriter.measureBytes(json) <= maxResultBytes) {
                return JsonWriter.serialize(json);
            }
        }
    }

    private static @Nullable String truncateText(@Nullable String text, int maxLength) {
        return text == null ? null : TextTruncation.truncate(text, maxLength);
    }
}
