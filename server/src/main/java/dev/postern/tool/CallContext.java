package dev.postern.tool;

import dev.postern.datasource.CallLimits;
import dev.postern.datasource.ExecutionListener;
import dev.postern.util.concurrent.CancellationToken;

/** What a tool receives for one call, apart from its data source. */
public record CallContext(
        ToolArguments arguments, RequestContext request, CallLimits limits, ExecutionListener listener) {
    public int getMaxResultBytes() {
        return limits.maxResultBytes();
    }

    public CancellationToken getCancellation() {
        return request.cancellation();
    }
}
