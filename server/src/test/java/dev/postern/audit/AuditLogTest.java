package dev.postern.audit;

import static dev.postern.audit.AuditRecordFixtures.createAllowedRecord;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.audit.HashChain.ChainedRecord;
import dev.postern.audit.reader.RecordFilter;
import dev.postern.config.Settings;
import dev.postern.config.SettingsException;
import dev.postern.problem.ProblemException;
import dev.postern.testing.UnitTest;
import dev.postern.testkit.Polling;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import java.util.concurrent.Semaphore;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Timeout(60)
@UnitTest
class AuditLogTest {
    @TempDir
    Path directory;

    /** Blocks each write until the test releases a permit. */
    private static final class BlockingSink implements AuditSink {
        final Semaphore writePermits = new Semaphore(0);
        final List<Integer> batchSizes = new CopyOnWriteArrayList<>();
        final List<Thread> writerThreads = new CopyOnWriteArrayList<>();
        volatile int failingBatchNumber;

        @Override
        public void writeRecords(List<ChainedRecord> records) throws IOException {
            batchSizes.add(records.size());
            writerThreads.add(Thread.currentThread());
            writePermits.acquireUninterruptibly();
            if (batchSizes.size() == failingBatchNumber) {
                throw new IOException("simulated write failure");
            }
        }

        @Override
        public void writeEndRecord(ChainedRecord endRecord) {}

        @Override
        public void close() {}
    }

    @Test
    void writesOnCallerThreadWhenSinkIsIdle() {
        var sink = new BlockingSink();
        sink.writePermits.release();
        new AuditLog(sink, HashChainKey.of(null), InstantSource.system()).append(createAllowedRecord("1"));
        assertThat(sink.writerThreads).containsExactly(Thread.currentThread());
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void batchesCallsThatArriveDuringWrite(boolean writeFails) throws Exception {
        var sink = new BlockingSink();
        sink.failingBatchNumber = writeFails ? 2 : 0;
        var log = new AuditLog(sink, HashChainKey.of(null), InstantSource.system());
        var calls = new ArrayList<FutureTask<Void>>();
        for (int i = 0; i < 6; i++) {
            calls.add(new FutureTask<>(() -> log.append(createAllowedRecord("1")), null));
            Thread thread = Thread.ofPlatform().start(calls.getLast());
            Polling.waitUntil(() -> thread.getState() == Thread.State.WAITING);
        }
        assertThat(calls).noneMatch(FutureTask::isDone);
        sink.writePermits.release(3);
        calls.removeFirst().get();
        for (FutureTask<Void> call : calls) {
            if (writeFails) {
                assertThatThrownBy(call::get).hasCauseInstanceOf(ProblemException.class);
            } else {
                call.get();
            }
        }
        log.append(createAllowedRecord("after"));
        assertThat(sink.batchSizes).containsExactly(1, 5, 1);
    }

    @Test
    void recordsInterruptedCallerAndPreservesInterrupt() {
        Settings settings = AuditRecordFixtures.createSettings(directory);
        try (AuditLog log = AuditLog.open(settings).orElseThrow()) {
            Thread.currentThread().interrupt();
            log.append(createAllowedRecord("1"));
            assertThat(Thread.interrupted()).isTrue();
            log.append(createAllowedRecord("2"));
        }
        assertThat(AuditRecordFixtures.searchCorrelationIds(settings, RecordFilter.ALL))
                .containsExactly("1", "2");
    }

    @Test
    void rejectsAppendAfterClose() {
        AuditLog log =
                AuditLog.open(AuditRecordFixtures.createSettings(directory)).orElseThrow();
        log.close();
        assertThatThrownBy(() -> log.append(createAllowedRecord("1"))).isInstanceOf(ProblemException.class);
        assertThat(directory).isEmptyDirectory();
    }

    @Test
    void defaultsToOwnerOnlyStateDirectoryOnlyInPolicyMode() throws IOException {
        assertThat(AuditLog.open(Settings.of(Map.of("HOME", directory.toString()))))
                .isEmpty();
        Settings policySettings = Settings.of(Map.of("HOME", directory.toString(), "ALLOWED_TABLES", "api.*"));
        Path stateDirectory = directory.resolve(".local/state/postern/audit");
        assertThat(AuditLog.checkLocation(policySettings)).hasValue("the directory " + stateDirectory);
        assertThat(directory).isEmptyDirectory();
        try (AuditLog log = AuditLog.open(policySettings).orElseThrow()) {
            log.append(createAllowedRecord("1"));
        }
        assertThat(readPermissions(stateDirectory)).isEqualTo("rwx------");
        assertThat(AuditRecordFixtures.listFiles(stateDirectory, ""))
                .hasSize(2)
                .allMatch(file -> readPermissions(file).equals("rw-------"));
    }

    @Test
    void failsAtStartupWhenDirectoryCannotBeCreated() throws IOException {
        Path file = Files.createFile(directory.resolve("file"));
        assertThatThrownBy(() -> AuditLog.open(AuditRecordFixtures.createSettings(file.resolve("audit"))))
                .isInstanceOf(SettingsException.class)
                .hasMessage("AUDIT_LOG: " + file + " is not a writable directory.");
    }

    @ParameterizedTest
    @ValueSource(strings = {"false", "OFF", "jdbc:postgresql://h/db", "host=h password=hunter2"})
    void rejectsValueThatIsNotDirectoryPath(String value) {
        assertThatThrownBy(() -> AuditRecordFixtures.createSettings(value))
                .hasMessage("AUDIT_LOG must be a directory or a postgres:// URL.");
    }

    @Test
    void rejectsUnsubstitutedVariableAsDirectoryPath() {
        assertThatThrownBy(() -> AuditRecordFixtures.createSettings("${AUDIT_DIR}"))
                .hasMessageStartingWith("AUDIT_LOG contains an unsubstituted variable reference");
    }

    private static String readPermissions(Path path) {
        try {
            return PosixFilePermissions.toString(Files.getPosixFilePermissions(path));
        } catch (IOException e) {
            throw new AssertionError(e);
        }
    }

    @Test
    void leavesNoChainGapAfterOutOfMemoryError() {
        var directorySink = new DirectorySink(directory, DirectorySink.MAX_FILE_BYTES);
        var sink = new AuditSink() {
            private int batchCount;

            @Override
            public void writeRecords(List<ChainedRecord> records) throws IOException {
                if (++batchCount == 2) {
                    throw new OutOfMemoryError("simulated allocation failure");
                }
                directorySink.writeRecords(records);
            }

            @Override
            public void writeEndRecord(ChainedRecord endRecord) throws IOException {
                directorySink.writeEndRecord(endRecord);
            }

            @Override
            public void close() {
                directorySink.close();
            }
        };
        try (var log = new AuditLog(sink, HashChainKey.of(AuditRecordFixtures.KEY), InstantSource.system())) {
            log.append(createAllowedRecord("1"));
            assertThatThrownBy(() -> log.append(createAllowedRecord("2"))).isInstanceOf(ProblemException.class);
            log.append(createAllowedRecord("3"));
        }

        assertThat(AuditRecordFixtures.searchCorrelationIds(
                        AuditRecordFixtures.createSettings(directory), RecordFilter.ALL))
                .containsExactlyInAnyOrder("1", "3");
        assertThat(AuditRecordFixtures.verifyLog(AuditRecordFixtures.createSettings(directory))
                        .faults())
                .isEmpty();
    }
}
