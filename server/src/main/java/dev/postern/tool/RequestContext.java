package dev.postern.tool;

import dev.postern.auth.Identity;
import dev.postern.util.concurrent.CancellationToken;
import org.jspecify.annotations.Nullable;

/**
 * The transport-level context of one request.
 *
 * @param clientName the client's self-reported name, for the audit log only
 * @param sequenceEntry the message that contains the request, if the transport runs calls in order of arrival
 * @param input the client's responses, if the request repeats a call that returned {@link ToolResult.InputRequired}
 */
public record RequestContext(
        Identity identity,
        CancellationToken cancellation,
        @Nullable String clientName,
        ClientChannel client,
        RequestSequence.@Nullable Entry sequenceEntry,
        @Nullable ClientInput input) {

    public static RequestContext of(Identity identity, CancellationToken cancellation) {
        return new RequestContext(identity, cancellation, null, ClientChannel.NONE, null, null);
    }

    public static RequestContext of(Identity identity) {
        return of(identity, new CancellationToken());
    }

    public RequestContext withCancellation(CancellationToken cancellation) {
        return new RequestContext(identity, cancellation, clientName, client, sequenceEntry, input);
    }

    public RequestContext withClientName(@Nullable String clientName) {
        return new RequestContext(identity, cancellation, clientName, client, sequenceEntry, input);
    }

    public RequestContext withClient(ClientChannel client) {
        return new RequestContext(identity, cancellation, clientName, client, sequenceEntry, input);
    }

    public RequestContext withSequenceEntry(RequestSequence.Entry sequenceEntry) {
        return new RequestContext(identity, cancellation, clientName, client, sequenceEntry, input);
    }

    public RequestContext withInput(ClientInput input) {
        return new RequestContext(identity, cancellation, clientName, client, sequenceEntry, input);
    }
}
