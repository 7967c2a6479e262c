package dev.postern;

import static com.tngtech.archunit.lang.syntax.ArchRuleDefinition.noClasses;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;
import static org.assertj.core.api.Assertions.assertThat;

import com.tngtech.archunit.core.domain.Dependency;
import com.tngtech.archunit.core.domain.JavaClass;
import com.tngtech.archunit.core.domain.JavaClasses;
import com.tngtech.archunit.core.importer.ClassFileImporter;
import com.tngtech.archunit.library.dependencies.SlicesRuleDefinition;
import dev.postern.cli.Main;
import dev.postern.testing.UnitTest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

@UnitTest
class ArchitectureTest {
    private static final String ROOT_PACKAGE = "dev.postern.";
    private static final JavaClasses CLASSES = new ClassFileImporter()
            .importUrl(Main.class.getProtectionDomain().getCodeSource().getLocation());
    private static final Pattern IMPORT = Pattern.compile("(?m)^import (?:static )?dev\\.postern\\.[a-z.]+([A-Z]\\w*)");
    private static final Set<String> SYNTAX_TREE =
            Set.of("Node", "Query", "FromItem", "Expr", "AuxiliaryNode", "KeywordNode");

    /** Each package and those that it may use. Other packages may use {@code problem} and {@code util.*} unlisted. */
    private static final String DEPENDENCIES = """
            util.crypto:
            util.text:
            problem: util.text
            util.concurrent: problem
            util.json: util.text
            auth:
            config:
            db.conninfo: config
            http: config
            http.auth: auth config http
            sql:
            catalog: sql
            analyzer: catalog sql
            catalog.search: catalog
            db.value: sql
            db.protocol: db.value
            guard: catalog config sql
            policy: catalog config guard sql
            admin.setup: catalog config policy sql
            gate: analyzer catalog config guard policy sql
            ssh: config
            db.connect: config db.conninfo ssh
            db: config db.connect db.protocol db.value sql
            audit: config db db.conninfo db.value sql
            audit.reader: audit config db db.value
            catalog.loader: catalog catalog.search db db.value
            admin.check: catalog catalog.loader config db guard policy sql
            datasource: analyzer auth catalog catalog.loader catalog.search config db db.value gate guard policy sql
            tool: audit auth config datasource
            tool.query: catalog config datasource db.value guard sql tool
            tool.schema: catalog catalog.search datasource sql tool
            tuning: analyzer catalog db db.value sql
            tool.tuning: datasource db db.value sql tool tool.query tuning
            app: audit auth catalog config datasource tool tool.query tool.schema tool.tuning
            admin.redteam: admin.check app auth catalog config db db.value guard policy sql tool tuning
            mcp: app auth tool
            http.server: app auth config http http.auth mcp tool
            admin.doctor: admin.check app audit auth catalog catalog.loader config db db.connect db.value gate \
                http.server policy sql tuning
            mcp.stdio: app auth mcp tool
            cli: admin.check admin.doctor admin.redteam admin.setup app audit audit.reader auth catalog \
                catalog.loader config db db.connect http http.server mcp.stdio policy tool
            """;

    @Test
    void eachPackageUsesOnlyItsAllowedDependencies() {
        var allowedByPackage = new TreeMap<String, List<String>>();
        DEPENDENCIES
                .lines()
                .map(line -> List.of(line.split(":? +|:$")))
                .forEach(names -> allowedByPackage.put(names.getFirst(), names));
        assertThat(CLASSES.stream().map(ArchitectureTest::getRelativePackage).distinct())
                .containsExactlyInAnyOrderElementsOf(allowedByPackage.keySet());

        var violations = new TreeSet<String>();
        for (JavaClass type : CLASSES) {
            String source = getRelativePackage(type);
            for (Dependency dependency : type.getDirectDependenciesFromSelf()) {
                JavaClass targetType = dependency.getTargetClass().getBaseComponentType();
                if (targetType.getName().startsWith(ROOT_PACKAGE)) {
                    String target = getRelativePackage(targetType);
                    if (!allowedByPackage.get(source).contains(target) && (isShared(source) || !isShared(target))) {
                        violations.add(type.getName() + " -> " + targetType.getName());
                    }
                }
            }
        }
        assertThat(violations).isEmpty();
    }

    @Test
    void packagesHaveNoCycle() {
        SlicesRuleDefinition.slices()
                .matching("dev.postern.(**)")
                .should()
                .beFreeOfCycles()
                .check(CLASSES);
    }

    @Test
    void onlySyntaxTreeHasImportCycles() throws IOException {
        var importsByClass = new TreeMap<String, Set<String>>();
        for (Path file : findSourceFiles()) {
            String name = getSimpleName(file);
            importsByClass.put(
                    name,
                    IMPORT.matcher(Files.readString(file))
                            .results()
                            .map(match -> match.group(1))
                            .filter(imported -> !imported.equals(name))
                            .collect(toSet()));
        }
        assertThat(importsByClass.keySet().stream().filter(name -> isInCycle(name, importsByClass)))
                .isNotEmpty()
                .isSubsetOf(SYNTAX_TREE);
    }

    @Test
    void noTwoClassesShareSimpleName() throws IOException {
        Map<String, List<Path>> filesByName =
                findSourceFiles().stream().collect(groupingBy(ArchitectureTest::getSimpleName));
        assertThat(filesByName).containsKeys("Main", "Bench", "Demo", "ArchitectureTest");
        assertThat(filesByName.values()).filteredOn(files -> files.size() > 1).isEmpty();
    }

    @Test
    void eachLibraryStaysInItsPackages() {
        assertUsedOnlyIn(List.of("db.."), "org.postgresql..", "java.sql..");
        assertUsedOnlyIn(List.of("ssh"), "com.jcraft..");
        assertUsedOnlyIn(List.of("mcp", "http.server"), "io.modelcontextprotocol..", "reactor..");
        assertUsedOnlyIn(List.of("http.."), "org.eclipse.jetty..");
        assertUsedOnlyIn(List.of("http.auth"), "com.nimbusds..");
        assertUsedOnlyIn(List.of("cli"), "picocli..");
    }

    @Test
    void parserAnalyzerAndGateDoNoInputOrOutput() {
        noClasses()
                .that()
                .resideInAnyPackage(qualifyPackages(List.of("sql", "catalog", "analyzer", "guard", "policy", "gate")))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage("java.net..", "java.nio.file..", "java.nio.channels..", "dev.postern.db..")
                .check(CLASSES);
    }

    private static boolean isShared(String packageName) {
        return packageName.equals("problem") || packageName.startsWith("util.");
    }

    private static String getRelativePackage(JavaClass type) {
        return type.getPackageName().substring(ROOT_PACKAGE.length());
    }

    private static boolean isInCycle(String start, Map<String, Set<String>> edges) {
        var reachable = new HashSet<String>();
        var pending = new ArrayDeque<>(edges.get(start));
        while (!pending.isEmpty()) {
            String name = pending.pop();
            if (reachable.add(name)) {
                pending.addAll(edges.get(name));
            }
        }
        return reachable.contains(start);
    }

    private static List<Path> findSourceFiles() throws IOException {
        var files = new ArrayList<Path>();
        for (String module : List.of("server", "demo", "testkit", "bench")) {
            try (Stream<Path> paths = Files.walk(Path.of(module, "src"))) {
                paths.filter(path -> path.toString().endsWith(".java") && !path.endsWith("package-info.java"))
                        .forEach(files::add);
            }
        }
        return files;
    }

    private static String getSimpleName(Path file) {
        return file.getFileName().toString().replace(".java", "");
    }

    private static void assertUsedOnlyIn(List<String> packages, String... libraries) {
        noClasses()
                .that()
                .resideOutsideOfPackages(qualifyPackages(packages))
                .should()
                .dependOnClassesThat()
                .resideInAnyPackage(libraries)
                .check(CLASSES);
    }

    private static String[] qualifyPackages(List<String> packages) {
        return packages.stream().map(ROOT_PACKAGE::concat).toArray(String[]::new);
    }
}
