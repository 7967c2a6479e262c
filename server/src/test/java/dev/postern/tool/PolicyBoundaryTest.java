package dev.postern.tool;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.auth.Identity;
import dev.postern.catalog.Catalog;
import dev.postern.catalog.Relation;
import dev.postern.config.Settings;
import dev.postern.datasource.DataSource;
import dev.postern.datasource.DatabaseBackend;
import dev.postern.datasource.DatabaseRegistry;
import dev.postern.datasource.DirectDataSource;
import dev.postern.db.Database;
import dev.postern.db.Transaction;
import dev.postern.testing.UnitTest;
import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import javax.tools.Diagnostic;
import javax.tools.DiagnosticCollector;
import javax.tools.JavaCompiler;
import javax.tools.JavaFileObject;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A tool that is available in policy mode cannot reach the raw database and still compile. */
@UnitTest
class PolicyBoundaryTest {

    private static final Pattern PRODUCT_CLASS_NAME = Pattern.compile("dev\\.postern\\.[\\w.$]+");

    @TempDir
    Path directory;

    @Test
    void compilesDatabaseToolThatUsesItsDataSource() throws IOException {
        assertThat(compileTool(
                        "DatabaseTool", "DataSource", "dataSource.executeQuery(\"SELECT 1\", java.util.List.of())"))
                .isEmpty();
    }

    @Test
    void compilesDirectToolThatUsesTheDatabase() throws IOException {
        assertThat(compileTool("DirectTool", "DirectDataSource", "dataSource.getDatabase()"))
                .isEmpty();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            dataSource.getDatabase()                                                    | cant.resolve
            ((DirectDataSource) dataSource).getDatabase()                               | prob.found.req
            dataSource instanceof DirectDataSource direct ? direct.getDatabase() : null | prob.found.req
            (DatabaseBackend) dataSource                                                | prob.found.req
            dataSource.backend                                                          | report.access
            dataSource.getContext()                                                     | not.def.public
            ((DatabaseBackend) null).getDatabase()                                      | not.def.public
            new DirectDataSource(null, dataSource)                                      | report.access
            """)
    void rejectsDatabaseToolThatAccessesRawDatabase(String expression, String expectedError) throws IOException {
        assertThat(compileTool("DatabaseTool", "DataSource", expression))
                .singleElement()
                .asString()
                .contains(expectedError);
    }

    @Test
    void rejectsDatabaseToolThatDeclaresDirectDataSource() throws IOException {
        assertThat(compileTool("DatabaseTool", "DirectDataSource", "dataSource.getDatabase()"))
                .singleElement()
                .asString()
                .contains("does.not.override");
    }

    @Test
    void exposesNoDatabaseOrSettingsThroughAnyChainOfPublicMethods() throws ClassNotFoundException {
        var reachableTypes = new HashSet<Class<?>>();
        collectReachableTypes(CallContext.class, reachableTypes);
        collectReachableTypes(DataSource.class, reachableTypes);
        assertThat(reachableTypes)
                .contains(Catalog.class, Relation.class, Identity.class)
                .doesNotContain(
                        Database.class,
                        Transaction.class,
                        Settings.class,
                        DatabaseBackend.class,
                        DatabaseRegistry.class,
                        DirectDataSource.class);
    }

    /** Follows the return types of public instance methods, with their type arguments. */
    private static void collectReachableTypes(Class<?> type, Set<Class<?>> reachableTypes)
            throws ClassNotFoundException {
        if (!reachableTypes.add(type)) {
            return;
        }
        for (Method method : type.getMethods()) {
            if (!Modifier.isStatic(method.getModifiers())) {
                String returnType = method.getGenericReturnType().getTypeName();
                for (String name : PRODUCT_CLASS_NAME
                        .matcher(returnType)
                        .results()
                        .map(MatchResult::group)
                        .toList()) {
                    collectReachableTypes(Class.forName(name, false, type.getClassLoader()), reachableTypes);
                }
            }
        }
    }

    /** Returns the compiler's error codes. */
    private List<String> compileTool(String toolType, String dataSourceType, String expression) throws IOException {
        String sourceText = """
                package example;

                import dev.postern.datasource.*;
                import dev.postern.tool.*;

                abstract class Example implements %s {
                    @Override
                    public ToolResult execute(CallContext context, %s dataSource) {
                        Object value = %s;
                        return ToolResult.Success.of(new dev.postern.util.json.JsonObject().put("value", value));
                    }
                }
                """.formatted(toolType, dataSourceType, expression);
        Path source = Files.writeString(directory.resolve("Example.java"), sourceText);
        JavaCompiler compiler = javax.tools.ToolProvider.getSystemJavaCompiler();
        var diagnostics = new DiagnosticCollector<JavaFileObject>();
        List<String> options =
                List.of("-proc:none", "-d", directory.toString(), "-cp", System.getProperty("java.class.path"));
        try (var fileManager = compiler.getStandardFileManager(null, null, null)) {
            var _ = compiler.getTask(
                            null, fileManager, diagnostics, options, null, fileManager.getJavaFileObjects(source))
                    .call();
        }
        return diagnostics.getDiagnostics().stream()
                .filter(diagnostic -> diagnostic.getKind() == Diagnostic.Kind.ERROR)
                .map(Diagnostic::getCode)
                .toList();
    }
}
