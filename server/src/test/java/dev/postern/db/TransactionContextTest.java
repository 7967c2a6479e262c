package dev.postern.db;

import static dev.postern.db.TransactionContext.ADMINISTRATIVE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.postern.config.Settings;
import dev.postern.db.value.PgType;
import dev.postern.db.value.ResultColumn;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.Row;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.testing.PgBouncer;
import dev.postern.testing.TestDatabase;
import dev.postern.util.concurrent.CancellationToken;
import java.util.List;
import java.util.Map;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class TransactionContextTest {
    private static final String USER = "context_login";
    private static final TransactionContext CONTEXT =
            new TransactionContext("context_caller", "app", Map.of("app.tenant", "acme"));
    private static final String EXPECTED_STATE = "context_caller app acme";
    private static final String DEFAULT_STATE = USER + " public";
    private static final SqlStatement SELECT_STATE = SqlStatement.of("SELECT public.describe_state() AS state");
    private static final SqlStatement INSERT_STATE =
            SqlStatement.of("INSERT INTO states VALUES (public.describe_state()) RETURNING state");

    private final CancellationToken cancellation = new CancellationToken();
    private final TestDatabase testDatabase = TestDatabase.create("""
            CREATE FUNCTION describe_state() RETURNS text LANGUAGE sql AS $$
              SELECT concat_ws(' ', current_user, current_schema, nullif(current_setting('app.tenant', true), '')) $$;
            CREATE SCHEMA app AUTHORIZATION context_caller;
            CREATE TYPE app.color AS ENUM ('red');
            CREATE TABLE app.states (state text, color app.color);
            GRANT ALL ON app.states TO context_caller;
            CREATE PROCEDURE commit_and_insert() LANGUAGE plpgsql AS $$
              BEGIN COMMIT; INSERT INTO app.states VALUES (public.describe_state()); END $$""");

    @BeforeAll
    static void createRoles() {
        new TestDatabase("postgres")
                .runScript("CREATE ROLE context_caller; CREATE ROLE context_login LOGIN SUPERUSER PASSWORD 'secret'");
    }

    @ParameterizedTest
    @EnumSource(SessionMode.class)
    void appliesToEachEntryPointForOneCall(SessionMode sessionMode) {
        try (Database database = openDatabase(testDatabase.getUrl(USER, "secret"), sessionMode)) {
            assertAppliesForOneCall(database);
        }
    }

    @Test
    void appliesBehindTransactionPooler() throws Exception {
        try (var pooler = new PgBouncer(Map.of(USER, "secret"), "pool_mode=transaction", "default_pool_size=1");
                Database database = openDatabase(pooler.getUrl(testDatabase, USER, "secret"), SessionMode.SHARED)) {
            assertAppliesForOneCall(database);
        }
    }

    @ParameterizedTest
    @EnumSource(SessionMode.class)
    void runsNoWriteOutsideOfContext(SessionMode sessionMode) {
        try (Database database = openDatabase(testDatabase.getUrl(USER, "secret"), sessionMode)) {
            var call = SqlStatement.of("CALL public.commit_and_insert()");
            var missingRoleContext = new TransactionContext("context_missing", "app", Map.of());

            assertDatabaseError("2D000", () -> database.executeWrite(CONTEXT, call, ResultLimit.NONE, cancellation));
            assertDatabaseError(
                    "22023",
                    () -> database.executeWrite(missingRoleContext, INSERT_STATE, ResultLimit.NONE, cancellation));

            assertThat(testDatabase.queryColumn("SELECT state FROM app.states")).isEmpty();
            assertDefaultState(database);
        }
    }

    @Test
    void resolvesTypesWithSearchPathOfContext() {
        try (Database database = openDatabase(testDatabase.getUrl(USER, "secret"), SessionMode.POOLED)) {
            List<ResultColumn> columns = database.executeRead(
                            CONTEXT, SqlStatement.of("SELECT color FROM states"), ResultLimit.NONE, cancellation)
                    .columns();

            assertThat(database.inferParameterTypes(CONTEXT, "SELECT FROM states WHERE color = $1", cancellation))
                    .extracting(PgType::name)
                    .containsExactly("color");
            assertThat(database.getColumnTypes(ADMINISTRATIVE, columns, cancellation))
                    .extracting(PgType::name)
                    .containsExactly("app.color");
        }
    }

    private void assertAppliesForOneCall(Database database) {
        assertState(database, database.queryRows(CONTEXT, SELECT_STATE, cancellation));
        assertState(database, CatalogReader.readRows(database, CONTEXT, SELECT_STATE, cancellation));
        assertState(
                database,
                database.executeWrite(CONTEXT, INSERT_STATE, ResultLimit.NONE, cancellation)
                        .rows());
        assertState(
                database,
                database.runInReadTransaction(
                        CONTEXT,
                        cancellation,
                        transaction ->
                                transaction.run(SELECT_STATE, ResultLimit.NONE).rows()));
        assertState(database, database.runInWriteTransaction(CONTEXT, INSERT_STATE, cancellation, transaction -> {
            transaction.requestCommit();
            return transaction.run(INSERT_STATE, ResultLimit.NONE).rows();
        }));
        assertThat(testDatabase.queryColumn("SELECT state FROM app.states"))
                .containsExactly(EXPECTED_STATE, EXPECTED_STATE);
    }

    private void assertState(Database database, List<Row> rows) {
        assertThat(rows.getFirst().getString("state")).isEqualTo(EXPECTED_STATE);
        assertDefaultState(database);
    }

    private void assertDefaultState(Database database) {
        Row row = database.queryRows(ADMINISTRATIVE, SELECT_STATE, cancellation).getFirst();
        assertThat(row.getString("state")).isEqualTo(DEFAULT_STATE);
    }

    private static void assertDatabaseError(String expectedCode, ThrowingCallable call) {
        assertThatThrownBy(call).isInstanceOfSatisfying(ProblemException.class, exception -> {
            assertThat(exception.getProblem().code()).isEqualTo(expectedCode);
            assertThat(exception.getProblem().origin()).isEqualTo(Problem.Origin.DATABASE);
        });
    }

    private static Database openDatabase(String url, SessionMode sessionMode) {
        return new Database(Settings.of(Map.of("DATABASE_URL", url, "PG_POOL_SIZE", "1")), sessionMode);
    }
}
