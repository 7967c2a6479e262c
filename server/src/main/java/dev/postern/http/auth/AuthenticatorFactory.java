package dev.postern.http.auth;

import dev.postern.auth.Identity;
import dev.postern.config.HttpSettings;
import dev.postern.config.PolicySettings;
import dev.postern.config.Setting;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.http.ListenOptions;
import dev.postern.http.UrlValidator;

/** Chooses the {@link Authenticator} that the settings and the listen options require. */
public final class AuthenticatorFactory {
    private AuthenticatorFactory() {}

    /** @throws SettingsException if a combination of settings would grant more access than intended */
    public static Authenticator createAuthenticator(Settings settings, ListenOptions listenOptions) {
        requireDependentSetting(settings, HttpSettings.OAUTH_ISSUER, HttpSettings.OAUTH_AUDIENCE);
        requireDependentSetting(settings, HttpSettings.OAUTH_AUDIENCE, HttpSettings.OAUTH_ISSUER);
        requireDependentSetting(settings, HttpSettings.OAUTH_JWKS_URL, HttpSettings.OAUTH_ISSUER);
        requireDependentSetting(settings, PolicySettings.TENANT_CLAIM, HttpSettings.OAUTH_ISSUER);
        requireDependentSetting(settings, PolicySettings.TENANT_HEADER, PolicySettings.TENANT_CLAIM);
        if (listenOptions.noAuth()) {
            if (!UrlValidator.isLoopback(listenOptions.host())) {
                throw new SettingsException("--no-auth works only on a loopback address, such as --host 127.0.0.1.");
            }
            if (settings.has(HttpSettings.OAUTH_ISSUER) || settings.has(HttpSettings.TOKEN)) {
                throw new SettingsException("--no-auth cannot be combined with OAUTH_ISSUER or POSTERN_TOKEN.");
            }
            return _ -> Identity.of("anonymous", null, /* mayWrite= */ true);
        }
        return settings.has(HttpSettings.OAUTH_ISSUER)
                ? new OAuthAuthenticator(settings)
                : new StaticTokenAuthenticator(settings.get(HttpSettings.TOKEN));
    }

    private static void requireDependentSetting(Settings settings, Setting<?> setting, Setting<?> requiredSetting) {
        if (settings.has(setting) && !settings.has(requiredSetting)) {
            throw new SettingsException(setting.name() + " is set without " + requiredSetting.name() + ".");
        }
    }
}
