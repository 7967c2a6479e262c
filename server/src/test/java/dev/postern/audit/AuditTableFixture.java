package dev.postern.audit;

import dev.postern.audit.reader.AuditReader;
import dev.postern.testing.TestDatabase;

/** Creates a database with the audit tables, using the production script. */
public final class AuditTableFixture {
    private AuditTableFixture() {}

    public static TestDatabase createDatabase() {
        return TestDatabase.create(AuditReader.getTableSql() + """
                ALTER ROLE postern_audit_writer PASSWORD 'writer';
                ALTER ROLE postern_auditor PASSWORD 'auditor'""");
    }

    public static String getWriterUrl(TestDatabase database) {
        return database.getUrl("postern_audit_writer", "writer");
    }

    public static String getAuditorUrl(TestDatabase database) {
        return database.getUrl("postern_auditor", "auditor");
    }
}
