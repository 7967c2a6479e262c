package dev.postern.testing;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.nio.file.Path;
import org.junit.jupiter.api.Test;

@UnitTest
class UnitTestGuardTest {
    @Test
    void rejectsDatabaseFixtureInUnitTest() {
        assertThatThrownBy(() -> PostgresCluster.create(Path.of("unused")))
                .hasMessageContaining("UnitTestGuardTest is a @UnitTest");
    }
}
