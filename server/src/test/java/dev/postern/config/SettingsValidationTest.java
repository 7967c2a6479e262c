package dev.postern.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.testing.UnitTest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

@UnitTest
class SettingsValidationTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            PG_SSLMODE           | PG_SSL PG_SSL_MODE pg_sslmode PG_SSL_ENABLED PG_TLS POSTERN_SSLMODE PG_SLLMODE
            PG_SSL_CA            | PG_SSLCA PG_SSL_CA_FILE PG_SSL_ROOT_CERT PG_SSL_CA_CERT
            PG_STATEMENT_TIMEOUT | PG_STATEMENT_TIMOUT STATEMENT_TIMEOUT PGSTATEMENT_TIMEOUT PG_STATEMENT_TIMEOUT_MS
            PG_STATEMENT_TIMEOUT | PG_TIMEOUT_STATEMENT POSTGRES_STATEMENT_TIMEOUT PG_STATMENT_TIMOUT PG_QUERY_TIMEOUT
            MASKED_COLUMNS       | MASK_COLUMNS PG_MASKED_COLUMNS POSTERN_MASKED_COLUMNS COLUMNS_MASKED MASKED_COLUMN
            MASKED_COLUMNS       | MASKED_COLUMS MASKED_COLS masked-columns maskedColumns POSTERN_PG_MASKED_COLUMNS COLUMN_MASKS
            ALLOWED_TABLES       | ALOWED_TABLES ALLOW_TABLES DB_ALLOWED_TABLES ALLOWED_TABELS TABLES_ALLOWED LLOWED_TABLES
            ALLOWED_COLUMNS      | ALLOWED_COLUMN PG_ALLOWED_COLUMNS ALLOWED_COLUMNS_LIST
            APP_TENANT           | APP_TENNANT POSTERN_APP_TENANT app_tenant
            ROW_CAP              | PG_ROW_CAP ROWCAP ROWS_CAP
            PG_ROLE              | PGROLE PG_ROLES POSTERN_ROLE
            PG_ALLOW_WRITE       | PG_ALLOW_WRITES POSTERN_ALLOW_WRITE
            AUDIT_LOG            | AUDIT_LOGS POSTERN_AUDIT_LOG POSTERN_AUDIT_LOG_DIR
            POSTERN_TOOLS        | POSTERN_TOOL POSTREN_TOOLS
            POSTERN_CONFIG       | POSTERN_CONFIG_FILE postern_config POSTERN_CONFG
            """)
    void rejectsNearMissOfProtectiveSetting(String settingName, String variableNames) {
        for (String name : variableNames.split(" ", 0)) {
            assertThatThrownBy(() -> Settings.of(Map.of(name, "s3cret")), "%s", name)
                    .isInstanceOf(SettingsException.class)
                    .hasMessageContainingAll('"' + name + '"', "Did you mean " + settingName + "?")
                    .hasMessageNotContaining("s3cret");
        }
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "PGHOST PGPORT PGUSER PGPASSWORD PGDATABASE PGSSLMODE PGSSLCERT PGSSLKEY PGSSLCRL PGSSLROOTCERT",
                "PGCONNECT_TIMEOUT PGREQUIRESSL PGTZ PGDATA PGSSLSNI PGSSLCERTMODE PGGSSENCMODE",
                "PG_MAJOR PG_VERSION PG_SHA256 PG_CONFIG PG_COLOR PG_HOME PG_MODE PG_OOM_ADJUST_FILE PG_TOOLS_PATH",
                "POSTGRES_PASSWORD POSTGRES_DB POSTGRES_SSLMODE POSTGRESQL_STATEMENT_TIMEOUT DB_SSL DB_SSLMODE DB_ROLE",
                "ROLE TOOLS TOKEN CONFIG SSL_CERT_FILE SSH_HOST SSH_AUTH_SOCK LOCK_TIMEOUT TASK_KEY MASTER_KEY COLUMNS",
                "TENANT TENANT_ID APP_TENANT_ID AZURE_TENANT_ID ALLOWED_HOSTS ALLOWED_ROLES ALLOWED_LABELS ALLOWED_FILES",
                "AUTH_ISSUER OAUTH2_ISSUER RATE_LIMITS TLS_CERT_FILE MYSQL_ALLOWED_TABLES AUDIT_LOG_LEVEL TG_ROLE _ PG",
                "POSTERN_JAVA_OPTS POSTERN_HOME POSTERN_VERSION POSTERN_SERVICE_HOST MCP_TOKEN MCP_CONFIG GITHUB_TOKEN"
            })
    void acceptsVariablesOfOtherPrograms(String variableNames) {
        for (String name : variableNames.split(" ", 0)) {
            assertThatCode(() -> Settings.of(Map.of(name, "${x}"))).as(name).doesNotThrowAnyException();
        }
    }

    @Test
    void acceptsFileVariableOnlyIfSettingIsSet() {
        assertThat(Settings.of(Map.of("POSTERN_TOKEN_FILE", "/run/token", "POSTERN_TOKEN", "a"))
                        .get(HttpSettings.TOKEN))
                .isEqualTo("a");
        assertThatThrownBy(() -> Settings.of(Map.of("POSTERN_TOKEN_FILE", "/run/token")))
                .hasMessageContaining("Did you mean POSTERN_TOKEN?");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            APP_TENANT          | ${TENANT_ID}
            APP_TENANT          | "${env:TENANT}"
            APP_TENANT          | ${input:tenant}
            APP_TENANT          | $tenant_id
            APP_TENANT          | $(TENANT)
            APP_TENANT          | %TENANT%
            APP_TENANT          | {{ tenant }}
            APP_TENANT          | ${{ vars.TENANT }}
            APP_TENANT          | org-${TENANT:-acme}
            APP_TENANT          | org_$TENANT
            MASKED_COLUMNS      | a.b.c, $MORE_COLUMNS
            PG_POOL_SIZE        | ${POOL_SIZE}
            PG_SSH_PRIVATE_KEY  | $HOME/.ssh/id_ed25519
            PG_SSH_PRIVATE_KEY  | %USERPROFILE%\\.ssh\\id_ed25519
            PG_PASSWORD         | ${DB_PASSWORD}
            PG_PASSWORD         | $PGPASSWORD
            PG_PASSWORD         | %DB_PASS%
            POSTERN_TOKEN       | $TOKEN
            MASK_KEY            | {{key}}
            POSTERN_CONFIG      | ${workspaceFolder}/postern.toml
            DATABASE_URL        | ${DATABASE_URL}
            DATABASE_URL        | postgres://u:s3cret@${DB_HOST}/shop
            DATABASE_URL        | postgres://u:s3cret@%DB_HOST%/shop
            DATABASE_URL        | postgres://$DB_USER:s3cret@h/shop
            DATABASE_URL        | postgres://${env:USER}:s3cret@h/shop
            DATABASE_URL        | postgres://u:${input:password}@h/shop
            DATABASE_URL        | postgres://u:$DB_PASSWORD@h/shop
            DATABASE_URL        | postgres://h:${PORT}/shop?user=u@example&password=s3cret
            DATABASE_URL        | host=h password={{ password }} dbname=shop
            POSTERN_DATABASE_EU | postgres://u:s3cret@h/${DB_NAME}
            """)
    void rejectsUnsubstitutedVariable(String name, String value) {
        assertThatThrownBy(() -> Settings.of(Map.of("ALLOWED_TABLES", "a.b", name, value)))
                .hasMessageStartingWith(name + " contains an unsubstituted variable")
                .hasMessageNotContaining("s3cret");
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            PG_PASSWORD_COMMAND | vault read "${SECRET_PATH}" $(whoami)
            PG_PASSWORD         | $ECRET1
            PG_PASSWORD         | $uper_secret
            PG_PASSWORD         | a${b}c%DE%{{f}}
            POSTERN_TOKEN       | x$ABC%DEF%
            DATABASE_URL        | postgres://u:$ECRET1@h/shop
            DATABASE_URL        | postgres://u:a${b}$CD@h/shop
            DATABASE_URL        | postgres://u:%24%7BA%7D@h/caf%C3%A9_X%E2%82%AC
            DATABASE_URL        | postgres://u@%2FVAR%2Frun/shop?options=-c%20search_path%3D$user,public
            DATABASE_URL        | host=h password='a $BC d' dbname=shop
            MASKED_COLUMNS      | legacy.SYS$USERS.name, a."$TYPE".c, a.tab_$1.c
            TENANT_CLAIM        | https://example.com/org
            """)
    void acceptsValueThatOnlyResemblesVariable(String name, String value) {
        assertThatCode(() -> Settings.of(Map.of("ALLOWED_TABLES", "a.b", name, value)))
                .doesNotThrowAnyException();
    }

    @Test
    void rejectsUnsubstitutedVariableInFileUnlessOverridden(@TempDir Path directory) throws IOException {
        Path file = Files.writeString(directory.resolve("a.toml"), "allowed_tables = ['a.b', '${TABLES}']");
        assertThatThrownBy(() -> Settings.load(Map.of(), file)).hasMessageStartingWith("ALLOWED_TABLES contains");
        assertThat(Settings.load(Map.of("ALLOWED_TABLES", "a.c"), file).get(PolicySettings.ALLOWED_TABLES))
                .containsExactly("a.c");

        Files.writeString(file, "[databases.eu]\npg_host = '${HOST}'");
        assertThatThrownBy(() -> Settings.load(Map.of(), file)).hasMessageStartingWith("Database eu: PG_HOST contains");
    }

    @ParameterizedTest
    @ValueSource(strings = {"PG", "PG_SSH", "POSTERN", "POSTERN_DATABASE", "POSTERN_DATABASE_REPLICA"})
    void ignoresKubernetesServiceVariables(String service) {
        var environment = new HashMap<>(
                Map.of("DATABASE_URL", "postgres://h/shop", "POSTERN_DATABASE_SERVICE_PORT_EU", "postgres://eu/shop"));
        Map.of(
                        "_SERVICE_HOST", "10.0.0.7",
                        "_SERVICE_PORT", "6432",
                        "_SERVICE_PORT_POSTGRESQL", "6432",
                        "_PORT", "tcp://10.0.0.7:6432",
                        "_PORT_6432_TCP", "tcp://10.0.0.7:6432",
                        "_PORT_6432_TCP_PROTO", "tcp",
                        "_PORT_6432_TCP_PORT", "6432",
                        "_PORT_6432_TCP_ADDR", "fd00::7")
                .forEach((suffix, value) -> environment.put(service + suffix, value));

        Settings settings = Settings.of(environment);

        assertThat(settings.listDatabases())
                .extracting(Settings::getDatabaseName)
                .containsExactly("default", "service_port_eu");
        assertThat(settings.has(ConnectionSettings.PORT)).isFalse();
        assertThat(settings.has(SshSettings.PORT)).isFalse();
    }

    @Test
    void validatesLibpqStyleVariables() {
        assertThatThrownBy(() -> Settings.of(Map.of("PGSSL", "true"))).hasMessageContaining("PG_SSLMODE");
        assertThatThrownBy(() -> Settings.of(Map.of("PGOPTIONS", "-c search_path=${SCHEMA}")))
                .hasMessageContaining("PGOPTIONS contains an unsubstituted variable");
        Settings settings = Settings.of(
                Map.of("PGOPTIONS", "-c search_path=$user,app", "PGSSLROOTCERT", "system", "PGREQUIRESSL", "0"));
        assertThat(settings.findEnvironmentVariable("PGOPTIONS")).contains("-c search_path=$user,app");
    }
}
