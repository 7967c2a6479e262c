package dev.postern.http.auth;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.nimbusds.jose.KeySourceException;
import com.nimbusds.jose.jwk.JWKSet;
import com.nimbusds.jose.jwk.source.JWKSetBasedJWKSource;
import com.nimbusds.jose.jwk.source.JWKSetCacheRefreshEvaluator;
import com.nimbusds.jose.proc.SecurityContext;
import dev.postern.config.Settings;
import dev.postern.testing.UnitTest;
import dev.postern.testkit.FakeOAuthIssuer;
import java.time.Duration;
import org.junit.jupiter.api.Test;

@UnitTest
class JwksProviderTest {
    @Test
    void usesCachedKeysForOneHourOfOutage() throws KeySourceException {
        try (var issuer = new FakeOAuthIssuer();
                var jwksProvider =
                        new JwksProvider(Settings.of(issuer.createSettings("postgres://unused@127.0.0.1/unused")))) {
            JWKSet initialKeys = getKeysAfter(Duration.ZERO, jwksProvider);
            issuer.unavailable = true;

            assertThat(getKeysAfter(Duration.ofMinutes(59), jwksProvider).getKeys())
                    .isNotEmpty()
                    .isEqualTo(initialKeys.getKeys());
            assertThat(jwksProvider.isReachable()).isFalse();
            assertThatThrownBy(() -> getKeysAfter(Duration.ofMinutes(66), jwksProvider))
                    .isInstanceOf(KeySourceException.class);
        }
    }

    private static JWKSet getKeysAfter(Duration elapsedTime, JwksProvider jwksProvider) throws KeySourceException {
        return ((JWKSetBasedJWKSource<SecurityContext>) jwksProvider.getKeySource())
                .getJWKSetSource()
                .getJWKSet(
                        JWKSetCacheRefreshEvaluator.noRefresh(),
                        System.currentTimeMillis() + elapsedTime.toMillis(),
                        null);
    }
}
