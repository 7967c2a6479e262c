package dev.postern.mcp;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.auth.Identity;
import dev.postern.util.crypto.SecureTokens;
import dev.postern.util.json.JsonWriter;
import io.modelcontextprotocol.common.McpTransportContext;
import io.modelcontextprotocol.modern.server.HmacRequestStateCodec;
import io.modelcontextprotocol.modern.server.McpRequestContext;
import io.modelcontextprotocol.modern.server.RequestStateCodec;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Signs the {@code requestState} of revision 2026-07-28. A state is valid only for the same subject, tenant, tool and
 * arguments, until it expires. The client can read it, and can use it more than once.
 */
final class RequestStateSigner implements RequestStateCodec {
    private static final Duration TIME_TO_LIVE = Duration.ofMinutes(10);

    /** The transport context of a call, which supplies what a state is bound to. */
    interface StateBinding extends McpTransportContext {
        Identity getIdentity();

        @Nullable
        Object getArguments();
    }

    private final @Nullable String sharedSecret;
    private @Nullable RequestStateCodec codec;

    /** @param sharedSecret null for a random key, whose states are valid only in this process */
    RequestStateSigner(@Nullable String sharedSecret) {
        this.sharedSecret = sharedSecret;
    }

    @Override
    public String seal(McpRequestContext context, String state) {
        return getCodec().seal(context, state);
    }

    @Override
    public @Nullable String open(McpRequestContext context, String sealedState) {
        return getCodec().open(context, sealedState);
    }

    /** Created on first use, to keep the security providers off the start-up path. */
    private synchronized RequestStateCodec getCodec() {
        if (codec == null) {
            String secret = sharedSecret == null ? SecureTokens.generateToken() : sharedSecret;
            codec = HmacRequestStateCodec.builder()
                    .key(SecureTokens.computeSha256("postern request state\0" + secret))
                    .ttl(TIME_TO_LIVE)
                    .principalExtractor(context -> computeBindingDigest((StateBinding) context))
                    .jsonMapper(new SdkJsonMapper())
                    .build();
        }
        return codec;
    }

    private static String computeBindingDigest(StateBinding binding) {
        Identity identity = binding.getIdentity();
        List<@Nullable Object> boundValues =
                Arrays.asList(identity.subject(), identity.tenant(), sortKeys(binding.getArguments()));
        // serializeLine escapes an unpaired surrogate, which would otherwise be hashed as a question mark.
        return SecureTokens.encodeBase64Url(
                SecureTokens.computeSha256(new String(JsonWriter.serializeLine(boundValues), UTF_8)));
    }

    /** A client can reorder the keys of an object when it repeats a call. */
    private static @Nullable Object sortKeys(@Nullable Object value) {
        if (value instanceof Map<?, ?> object) {
            var sortedObject = new TreeMap<String, @Nullable Object>();
            object.forEach((key, element) -> sortedObject.put(String.valueOf(key), sortKeys(element)));
            return sortedObject;
        }
        return value instanceof List<?> elements
                ? elements.stream().map(RequestStateSigner::sortKeys).toList()
                : value;
    }
}
