package dev.postern.http.server;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.postern.app.ApplicationRuntime;
import dev.postern.http.HttpErrorException;
import dev.postern.mcp.JsonRpcMessage.Request;
import dev.postern.mcp.JsonRpcResponse;
import dev.postern.tool.ToolSpec;
import io.micrometer.core.instrument.Gauge;
import io.micrometer.core.instrument.Timer;
import io.micrometer.core.instrument.binder.jvm.JvmMemoryMetrics;
import io.micrometer.prometheusmetrics.PrometheusConfig;
import io.micrometer.prometheusmetrics.PrometheusMeterRegistry;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** The metrics at {@code /metrics}. No label contains a caller, a tenant or other client-controlled text. */
final class HttpMetrics {
    static final String CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8";

    private static final Duration[] HISTOGRAM_BUCKETS = LongStream.of(1, 5, 25, 100, 500, 2500, 10_000)
            .mapToObj(Duration::ofMillis)
            .toArray(Duration[]::new);

    private final PrometheusMeterRegistry registry = new PrometheusMeterRegistry(PrometheusConfig.DEFAULT);
    private final Map<List<String>, Timer> timers = new ConcurrentHashMap<>();
    private final Set<String> toolNames;

    HttpMetrics(ApplicationRuntime runtime, RequestLimiter requestLimiter) {
        toolNames = runtime.getApplication().getTools().listTools().stream()
                .map(ToolSpec::name)
                .collect(Collectors.toSet());
        registerGauge(
                "postern.calls.running", "Calls that have a database connection", requestLimiter::countRunningCalls);
        registerGauge(
                "postern.calls.waiting", "Calls waiting for a database connection", requestLimiter::countWaitingCalls);
        registerGauge(
                "postern.sse.sessions", "Open /sse sessions", requestLimiter.sseSessionLimiter::countAcquiredPermits);
        new JvmMemoryMetrics().bindTo(registry);
    }

    private void registerGauge(String name, String description, Supplier<Number> value) {
        Gauge.builder(name, value).description(description).register(registry);
    }

    /** @param response null if the call was cancelled */
    void recordCall(List<Request> requests, @Nullable JsonRpcResponse response, long durationNanos) {
        String outcome = response == null
                ? "cancelled"
                : response.outcome() == JsonRpcResponse.Outcome.SUCCEEDED ? "ok" : "error";
        timers.computeIfAbsent(List.of(getToolLabel(requests), outcome), this::registerTimer)
                .record(durationNanos, NANOSECONDS);
    }

    private String getToolLabel(List<Request> requests) {
        Request firstRequest = requests.getFirst();
        if (requests.size() > 1) {
            return "batch";
        }
        if (!firstRequest.method().equals("tools/call")) {
            return firstRequest.method();
        }
        String toolName = firstRequest.getTargetName();
        return toolName != null && toolNames.contains(toolName) ? toolName : "unknown";
    }

    private Timer registerTimer(List<String> labels) {
        return Timer.builder("postern.calls")
                .description("Call duration, excluding the wait for a connection")
                .tags("tool", labels.get(0), "outcome", labels.get(1))
                .serviceLevelObjectives(HISTOGRAM_BUCKETS)
                .register(registry);
    }

    void recordRejection(HttpErrorException error) {
        registry.counter("postern.refusals", "reason", error.getCode()).increment();
    }

    String scrape() {
        return registry.scrape();
    }
}
