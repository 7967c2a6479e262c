package dev.postern.audit.reader;

import static dev.postern.audit.AuditRecordFixtures.createAllowedRecord;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.audit.AuditLog;
import dev.postern.audit.AuditRecordFixtures;
import dev.postern.audit.AuditTableFixture;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.problem.ProblemException;
import dev.postern.sql.SqlQuoting;
import dev.postern.testing.TestDatabase;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class TableStoreTest extends StoredLogContract {
    private static final TestDatabase DATABASE = AuditTableFixture.createDatabase();
    private static final String WRITER_URL = AuditTableFixture.getWriterUrl(DATABASE);

    @BeforeEach
    void recreateAuditSchema() {
        DATABASE.runScript("DROP SCHEMA postern_audit CASCADE;" + AuditReader.getTableSql());
    }

    @Override
    Settings getServerSettings() {
        return AuditRecordFixtures.createSettings(WRITER_URL);
    }

    @Override
    Settings getCommandSettings() {
        return AuditRecordFixtures.createSettings(AuditTableFixture.getAuditorUrl(DATABASE));
    }

    @Override
    void tamperWithRecords(Consumer<List<String>> mutation) {
        List<String> lines =
                DATABASE.queryColumn("SELECT record FROM postern_audit.records WHERE seq <= 5 ORDER BY seq");
        mutation.accept(lines);
        for (int seq = 1; seq <= 5; seq++) {
            DATABASE.runScript(
                    seq > lines.size()
                            ? "DELETE FROM postern_audit.records WHERE seq = " + seq
                            : "UPDATE postern_audit.records SET record = %s WHERE seq = %d"
                                    .formatted(SqlQuoting.quoteLiteral(lines.get(seq - 1)), seq));
        }
        if (lines.size() < 5) {
            DATABASE.runScript("""
                    UPDATE postern_audit.records SET seq = -(record::json->>'seq')::int;
                    UPDATE postern_audit.records SET seq = -seq""");
        }
    }

    @Override
    void tamperWithTotals(String target, String replacement) {
        DATABASE.runScript(
                "UPDATE postern_audit.totals SET record = replace(record, '%s', '%s')".formatted(target, replacement));
    }

    @Override
    int getExpectedCompactedDays() {
        return 10;
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT FROM postern_audit.records",
                "UPDATE postern_audit.records SET record = ''",
                "DELETE FROM postern_audit.records",
                "TRUNCATE postern_audit.records",
                "DROP TABLE postern_audit.records",
                "INSERT INTO postern_audit.totals VALUES ('a', 1, now(), '')"
            })
    void restrictsWriterRoleToInsert(String sql) {
        assertThatThrownBy(() -> DATABASE.runScript("SET ROLE postern_audit_writer; " + sql))
                .cause()
                .isInstanceOfSatisfying(
                        SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("42501"));
    }

    @Test
    void preservesRecordsWhenTableSqlIsRerun() {
        writeFiveRecords();
        DATABASE.runScript(AuditReader.getTableSql());
        assertThat(verifyLog().recordCount()).isEqualTo(5);
    }

    @Test
    void rejectsWrongRoleOrDatabaseAtStartup() {
        assertOpenFails(DATABASE.getUrl(), "Use postern_audit_writer");
        assertOpenFails(AuditTableFixture.getAuditorUrl(DATABASE), "Use postern_audit_writer");
        assertOpenFails(
                AuditTableFixture.getWriterUrl(new TestDatabase("postgres")), "has no table postern_audit.records");
        assertOpenFails(DATABASE.getUrl("postern_audit_writer", "hunter2"), "28P01");
        assertThatThrownBy(() -> AuditRecordFixtures.verifyLog(getServerSettings()))
                .hasMessageContaining("role postern_auditor");
    }

    private static void assertOpenFails(String url, String expectedMessage) {
        assertThatThrownBy(() -> AuditLog.open(AuditRecordFixtures.createSettings(url)))
                .isInstanceOf(SettingsException.class)
                .hasMessageStartingWith("AUDIT_LOG: ")
                .hasMessageContaining(expectedMessage)
                .hasMessageNotContaining("hunter2");
    }

    @Test
    void ignoresSettingsOfMainDatabase() {
        Settings settings = Settings.of(Map.of(
                "AUDIT_LOG", WRITER_URL,
                "AUDIT_KEY", AuditRecordFixtures.KEY,
                "PG_ROLE", "no_such_role",
                "PGOPTIONS", "-c default_transaction_read_only=on",
                "PG_SSH_HOST", "127.0.0.1"));
        try (AuditLog log = openLog(settings)) {
            log.append(createAllowedRecord("1"));
        }
        assertThat(searchCorrelationIds(RecordFilter.ALL)).containsExactly("1");
    }

    @Test
    void forcesSynchronousCommitWhenDisabled() {
        DATABASE.runScript("""
                CREATE FUNCTION postern_audit.assert_synchronous_commit() RETURNS trigger LANGUAGE plpgsql
                    AS $$ BEGIN ASSERT current_setting('synchronous_commit') = 'on'; RETURN NULL; END $$;
                CREATE CONSTRAINT TRIGGER at_commit AFTER INSERT ON postern_audit.records INITIALLY DEFERRED
                    FOR EACH ROW EXECUTE FUNCTION postern_audit.assert_synchronous_commit()""");
        try (AuditLog log =
                openLog(AuditRecordFixtures.createSettings(WRITER_URL + "?options=-c%20synchronous_commit%3Doff"))) {
            log.append(createAllowedRecord("1"));
        }
        assertThat(searchCorrelationIds(RecordFilter.ALL)).containsExactly("1");
    }

    @Test
    void failsCallsUntilInsertPrivilegeIsRestored() {
        try (AuditLog log = openLog()) {
            log.append(createAllowedRecord("before"));
            DATABASE.runScript("REVOKE INSERT ON postern_audit.records FROM postern_audit_writer");
            assertThatThrownBy(() -> log.append(createAllowedRecord("refused")))
                    .isInstanceOfSatisfying(
                            ProblemException.class,
                            e -> assertThat(e.getProblem().code()).isEqualTo("AUDIT_UNAVAILABLE"));
            DATABASE.runScript("GRANT INSERT ON postern_audit.records TO postern_audit_writer");
            log.append(createAllowedRecord("after"));
        }
        assertThat(searchCorrelationIds(RecordFilter.ALL)).containsExactlyInAnyOrder("before", "after");
        assertThat(verifyLog().faults()).isEmpty();
    }

    @Test
    void reconnectsAfterIdleConnectionIsTerminated() {
        try (AuditLog log = openLog()) {
            log.append(createAllowedRecord("1"));
            DATABASE.runScript("""
                    SELECT pg_terminate_backend(pid, 10000) FROM pg_stat_activity
                    WHERE usename = 'postern_audit_writer' AND datname = current_database()""");
            log.append(createAllowedRecord("2"));
        }
        assertThat(verifyLog()).isEqualTo(new VerificationResult(2, 1, 0, 0, 0, true, 0, List.of()));
    }

    @Test
    void detectsRowWithModifiedTimeColumn() {
        writeFiveRecords();
        DATABASE.runScript("UPDATE postern_audit.records SET time = time - interval '1 year' WHERE seq = 2");
        assertThat(verifyLog().faults()).singleElement().asString().contains(":2 was moved");
    }

    @ParameterizedTest
    @ValueSource(strings = {"'a', 1, 'infinity'", "'a', 1, '-infinity'", "'', -9223372036854775808, now()"})
    void reportsMalformedRowWithExtremeColumnValues(String columns) {
        writeFiveRecords();
        DATABASE.runScript("INSERT INTO postern_audit.records VALUES (" + columns + ", 'junk')");
        assertThat(verifyLog().faults()).singleElement().asString().endsWith("is not an audit record.");
        assertThat(searchCorrelationIds(RecordFilter.ALL)).hasSize(5);
    }
}
