package dev.postern.sql;

import static dev.postern.sql.SqlMutator.pickRandom;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.ExternalResources;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import tools.jackson.databind.json.JsonMapper;

/** PostgreSQL's parser must produce the same tree for the printed SQL as for the original. */
class ParserOracleTest {
    private static final long SEED = Long.getLong("seed", 1);
    private static final String INVALID = "invalid";
    private static final List<String> PREFIXES = List.of("", "", "", "", "not ", "- ", "+ ", "@ ", "operator(-) ");
    private static final List<String> INFIXES = List.of(
            "or",
            "and",
            "=",
            "<>",
            "<=",
            "+",
            "-",
            "*",
            "%",
            "^",
            "||",
            "->>",
            "like",
            "not ilike",
            "similar to",
            "escape",
            "between x and",
            "not between",
            "is distinct from",
            "at time zone",
            "operator(s.+)",
            "overlaps");
    private static final List<String> POSTFIXES = List.of(
            "is null",
            "isnull",
            "is not true",
            "is json",
            "::int",
            "collate c",
            "in (1)",
            "not in ((select 1))",
            "= any (x)",
            "+ all (select 1)",
            "like any (x)",
            "at local",
            "[1]",
            ".f",
            "is nfc normalized");

    @TempDir
    Path directory;

    @Test
    void parsesAllModelWrittenQueries() {
        assertThat(filterRejected(SqlCorpus.readStatements("model_written"))).isEmpty();
    }

    @Test
    void rejectsOnlyXmlAndKnownCasesOfRegressionSuite() throws Exception {
        assertThat(filterValid(filterRejected(SqlCorpus.readStatements("postgres_regress"))))
                .filteredOn(sql -> !sql.matches("(?is).*\\b(xml[a-z]+ ?\\(|is (not )?document).*"))
                .map(sql -> sql.substring(0, Math.min(sql.length(), 27)))
                .containsExactlyInAnyOrder(
                        "SELECT b' 0'",
                        "SELECT b'0 '",
                        "SELECT x' 0'",
                        "SELECT x'0 '",
                        "SELECT merge_action() FROM ",
                        "with recursive search_graph");
    }

    @Test
    void preservesParseTreesOfCorpora() throws Exception {
        assertThat(assertSameTrees(SqlCorpus.readAllStatements())).isGreaterThan(17_000);
    }

    @Test
    void parsesRareSyntaxLikePostgres() throws Exception {
        List<String> statements = Files.readAllLines(
                        Path.of(getClass().getResource("rare-forms.txt").toURI()))
                .stream()
                .filter(line -> !line.startsWith("#"))
                .toList();
        assertThat(statements.stream().filter(sql -> SqlCorpus.tryParse(sql).isPresent()))
                .containsExactlyElementsOf(filterValid(statements));
        assertThat(assertSameTrees(statements)).isGreaterThan(10);
    }

    @Test
    void preservesParseTreesOfMutatedQueries() throws Exception {
        var random = new Random(SEED);
        List<List<String>> corpus = SqlCorpus.readAllStatements().stream()
                .filter(sql -> sql.length() < 400)
                .map(SqlMutator::splitTokens)
                .filter(tokens -> tokens.size() > 1)
                .toList();
        var mutations = new LinkedHashSet<String>();
        while (mutations.size() < 100_000) {
            mutations.add(SqlMutator.mutateStatement(corpus, random));
        }
        assertThat(assertSameTrees(mutations)).isGreaterThan(5_000);
    }

    @Test
    void matchesPostgresOperatorPrecedence() throws Exception {
        var random = new Random(SEED);
        var queries = new LinkedHashSet<String>();
        while (queries.size() < 15_000) {
            var sql = new StringBuilder("select ");
            for (int operandCount = 2 + random.nextInt(3); operandCount > 0; operandCount--) {
                sql.append(pickRandom(PREFIXES, random)).append(pickRandom(List.of("a", "1", "(b)", "(a, b)"), random));
                sql.append(' ').append(random.nextInt(3) == 0 ? pickRandom(POSTFIXES, random) : "");
                sql.append(' ')
                        .append(operandCount > 1 ? pickRandom(INFIXES, random) : "")
                        .append(' ');
            }
            queries.add(sql.toString());
        }
        assertThat(assertSameTrees(queries)).isGreaterThan(5_000);
        assertThat(filterValid(filterRejected(queries))).isEmpty();
    }

    private static List<String> filterRejected(Collection<String> statements) {
        return statements.stream()
                .filter(sql -> SqlCorpus.tryParse(sql).isEmpty())
                .toList();
    }

    /** Returns the {@code statements} that PostgreSQL's parser accepts. */
    private List<String> filterValid(List<String> statements) throws Exception {
        List<String> treeDigests = computeTreeDigests(statements);
        return IntStream.range(0, statements.size())
                .filter(i -> !treeDigests.get(i).equals(INVALID))
                .mapToObj(statements::get)
                .toList();
    }

    /** Fails on any difference. Returns the number of valid statements that were compared. */
    private long assertSameTrees(Collection<String> statements) throws Exception {
        var pairs = new ArrayList<String>();
        for (String sql : statements) {
            SqlCorpus.tryParse(sql).ifPresent(query -> pairs.addAll(List.of(sql, SqlPrinter.print(query))));
        }
        List<String> treeDigests = computeTreeDigests(pairs);
        var differences = new ArrayList<List<String>>();
        for (int i = 0; i < pairs.size(); i += 2) {
            if (!treeDigests.get(i).equals(treeDigests.get(i + 1))) {
                differences.add(pairs.subList(i, i + 2));
            }
        }
        assertThat(differences)
                .as("originals and their printed text, seed %d", SEED)
                .isEmpty();
        return treeDigests.stream().filter(tree -> !tree.equals(INVALID)).count() / 2;
    }

    private List<String> computeTreeDigests(List<String> statements) throws Exception {
        Path file = Files.write(
                directory.resolve("statements.json"), JsonMapper.shared().writeValueAsBytes(statements));
        String script = Path.of(getClass().getResource("trees.mjs").toURI()).toString();
        Process nodeProcess = new ProcessBuilder(
                        "node",
                        script,
                        ExternalResources.requireNpmPackage("libpg-query").toString(),
                        file.toString())
                .redirectErrorStream(true)
                .start();
        List<String> treeDigests = new String(nodeProcess.getInputStream().readAllBytes(), UTF_8)
                .lines()
                .toList();
        assertThat(treeDigests).hasSameSizeAs(statements);
        return treeDigests;
    }
}
