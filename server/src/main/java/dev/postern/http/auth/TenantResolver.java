package dev.postern.http.auth;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.config.PolicySettings;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.http.HttpErrorException;
import dev.postern.http.HttpErrorException.Reason;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import org.eclipse.jetty.http.HttpFields;
import org.jspecify.annotations.Nullable;

/** Resolves the tenant of a request. INVARIANT: the tenant is always listed in the signed token. */
final class TenantResolver {
    private final String claimName;
    private final @Nullable String headerName;

    TenantResolver(Settings settings) {
        claimName = settings.get(PolicySettings.TENANT_CLAIM);
        headerName = settings.find(PolicySettings.TENANT_HEADER).orElse(null);
        if (headerName != null && !headerName.matches("[\\w-]+")) {
            throw new SettingsException("TENANT_HEADER must be the name of a header, such as X-Tenant.");
        }
    }

    /** Returns the tenants in {@code claims}, or an empty list if the claim is absent or has an invalid element. */
    List<String> extractTenants(Map<String, Object> claims) {
        Object value = findClaim(claims, claimName);
        List<?> values = value instanceof List<?> list ? list : Collections.singletonList(value);
        return values.stream().allMatch(TenantResolver::isValidTenant)
                ? values.stream().map(String::valueOf).distinct().toList()
                : List.of();
    }

    String selectTenant(List<String> tenants, HttpFields headers) {
        if (tenants.isEmpty()) {
            throw createNoTenantError("The token has no tenant in the claim " + claimName + ".");
        }
        List<String> headerValues = headerName == null ? List.of() : headers.getValuesList(headerName);
        if (headerValues.isEmpty()) {
            if (tenants.size() == 1) {
                return tenants.getFirst();
            }
            throw createNoTenantError("The token names several tenants. "
                    + (headerName == null
                            ? "TENANT_HEADER must be set to choose one."
                            : "Choose one in " + headerName + "."));
        }
        String requestedTenant = new String(headerValues.getFirst().getBytes(ISO_8859_1), UTF_8);
        if (headerValues.size() > 1 || !tenants.contains(requestedTenant)) {
            throw createNoTenantError("The header " + headerName + " must name one of the token's tenants.");
        }
        return requestedTenant;
    }

    private static HttpErrorException createNoTenantError(String description) {
        return new HttpErrorException(Reason.NO_TENANT, description);
    }

    /** A dot in {@code name} is either literal, as in {@code https://example.com/tenant}, or a path separator. */
    private static @Nullable Object findClaim(Map<?, ?> claims, String name) {
        Object value = claims.get(name);
        for (int dotIndex = name.indexOf('.');
                value == null && dotIndex >= 0;
                dotIndex = name.indexOf('.', dotIndex + 1)) {
            if (claims.get(name.substring(0, dotIndex)) instanceof Map<?, ?> nestedClaims) {
                value = findClaim(nestedClaims, name.substring(dotIndex + 1));
            }
        }
        return value;
    }

    /** Rejects a number outside the range of long: the parser has rounded it, possibly to another tenant's ID. */
    private static boolean isValidTenant(@Nullable Object value) {
        return value instanceof Long
                || (value instanceof String text
                        && !text.isBlank()
                        && text.codePoints().noneMatch(TenantResolver::isUnsafeCharacter));
    }

    /** An unpaired surrogate would be sent to PostgreSQL as a question mark. */
    private static boolean isUnsafeCharacter(int character) {
        return Character.isISOControl(character) || Character.getType(character) == Character.SURROGATE;
    }
}
