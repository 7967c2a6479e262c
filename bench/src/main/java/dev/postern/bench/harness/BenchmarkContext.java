package dev.postern.bench.harness;

import dev.postern.testkit.TestFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;

/** The database and the scratch directory of one benchmark run. */
public final class BenchmarkContext implements AutoCloseable {
    private final boolean quick;
    private final BenchmarkDatabase postgres = new BenchmarkDatabase();
    /** In the checkout, because the system's temporary directory may be in memory, where fsync has no cost. */
    private final Path scratchDirectory =
            Files.createTempDirectory(Path.of("bench/target").toAbsolutePath(), "run");

    public BenchmarkContext(boolean quick) throws IOException, SQLException {
        this.quick = quick;
    }

    public BenchmarkDatabase getPostgres() {
        return postgres;
    }

    /** Returns {@code quickSize} with {@code --quick}, and otherwise {@code fullSize}. */
    public int selectSize(int fullSize, int quickSize) {
        return quick ? quickSize : fullSize;
    }

    public Path createDirectory() throws IOException {
        return Files.createTempDirectory(scratchDirectory, "");
    }

    @Override
    public void close() throws IOException {
        postgres.close();
        TestFiles.deleteRecursively(scratchDirectory);
    }
}
