package dev.postern.auth;

import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The caller, as the transport authenticated it. No argument of a call can change it.
 *
 * @param subject the token's subject, or the name of the local user
 * @param tenant the tenant that an OAuth token names. If null, {@code APP_TENANT} applies where the transport allows it
 * @param scopes without {@link #WRITE_SCOPE}, the caller can only read, in write mode too
 * @param claims the verified claims of an OAuth token; empty for other callers
 */
public record Identity(
        String subject, @Nullable String tenant, Set<String> scopes, Map<String, @Nullable Object> claims) {
    public static final String WRITE_SCOPE = "db:write";

    public Identity {
        scopes = Set.copyOf(scopes);
        claims = Collections.unmodifiableMap(new LinkedHashMap<>(claims));
    }

    /** A caller without an OAuth token. */
    public static Identity of(String subject, @Nullable String tenant, boolean mayWrite) {
        return new Identity(subject, tenant, mayWrite ? Set.of(WRITE_SCOPE) : Set.of(), Map.of());
    }

    /** The user who started this process. */
    public static Identity ofLocalUser() {
        return of(System.getProperty("user.name"), null, /* mayWrite= */ true);
    }

    public boolean mayWrite() {
        return scopes.contains(WRITE_SCOPE);
    }

    /** Omits the claims, which can contain personal data. */
    @Override
    public String toString() {
        return "Identity[subject=" + subject + ", tenant=" + tenant + ", scopes=" + scopes + "]";
    }
}
