package dev.postern.tuning;

import dev.postern.testkit.TestFiles;
import java.util.List;

/** A database that has only its primary keys, and queries that are slow on it. */
public final class UnindexedSchemaFixture {
    public static final String SCHEMA = readResource("shop.sql");
    public static final List<String> WORKLOAD =
            readResource("workload.sql").lines().toList();

    private UnindexedSchemaFixture() {}

    private static String readResource(String name) {
        return TestFiles.readResource(UnindexedSchemaFixture.class, "/tuning/" + name);
    }
}
