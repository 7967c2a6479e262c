package dev.postern.sql;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;
import static org.junit.jupiter.api.Assertions.assertThrows;

import dev.postern.sql.AuxiliaryNode.Operator;
import dev.postern.sql.Expr.Literal;
import dev.postern.testing.UnitTest;
import java.lang.reflect.ParameterizedType;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

@UnitTest
class ParserTest {
    private static ParseException getParseError(String sql) {
        return assertThrows(ParseException.class, () -> Parser.parse(sql));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '`', textBlock = """
            /* x */ DELETE FROM t                               | NOT_A_SELECT        | 9
            EXPLAIN SELECT 1                                    | NOT_A_SELECT        | 1
            SHOW ALL                                            | NOT_A_SELECT        | 1
            DECLARE c CURSOR FOR SELECT 1                       | NOT_A_SELECT        | 1
            SELECT 1;; SELECT 2                                 | MULTIPLE_STATEMENTS | 12
            SELECT 1 INTO t                                     | SELECT_INTO         | 10
            SELECT * FROM (SELECT INTO t) s                     | SELECT_INTO         | 23
            SELECT a FROM t FOR UPDATE                          | ROW_LOCKING         | 17
            SELECT ((SELECT a FROM t) LIMIT 1 FOR KEY SHARE)    | ROW_LOCKING         | 35
            WITH d AS (DELETE FROM t RETURNING a) SELECT 1      | DATA_MODIFICATION   | 12
            WITH c AS (SELECT 1) INSERT INTO t SELECT 1         | DATA_MODIFICATION   | 22
            SELECT '😀', FROM t                                 | SYNTAX              | 13
            SELECT 'open                                        | SYNTAX              | 8
            SELECT 1 < 2 < 3                                    | SYNTAX              | 14
            SELECT 1abc                                         | SYNTAX              | 9
            SELECT xmlelement(name a)                           | XML_SYNTAX          | 8
            ``                                                  | SYNTAX              | 1
            """)
    void rejectsWithKindAndPosition(String sql, ParseException.Kind expectedKind, int position) {
        assertThat(getParseError(sql))
                .extracting(ParseException::getKind, ParseException::getPosition)
                .containsExactly(expectedKind, position);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            SELECT                 | (                | 1        | )
            SELECT                 | (SELECT          | 1        | )
            SELECT                 | f(               | 1        | )
            SELECT                 | NOT              | a        | ''
            SELECT                 | -                | a        | ''
            SELECT                 | ''               | 1        | + 1
            SELECT                 | ''               | a        | ::text
            SELECT                 | ''               | a        | [1]
            SELECT                 | ''               | a        | IS NULL
            SELECT ARRAY           | [                | 1        | ]
            SELECT                 | CASE WHEN a THEN | 1        | END
            SELECT                 | a::t(            | 1        | )
            ''                     | (                | SELECT 1 | )
            ''                     | ''               | SELECT 1 | UNION ALL SELECT 1
            ''                     | WITH c AS (      | SELECT 1 | ) SELECT 1
            SELECT FROM            | ''               | t        | CROSS JOIN t
            SELECT FROM            | t JOIN           | t        | ON true
            SELECT FROM            | (SELECT FROM     | t        | ) s
            SELECT FROM t GROUP BY | GROUPING SETS (  | a        | )
            """)
    void limitsEveryKindOfNesting(String start, String open, String middle, String close) {
        String shallowSql = start + (" " + open).repeat(50) + " " + middle + (" " + close).repeat(50);
        assertThat(SqlPrinter.print(Parser.parse(shallowSql))).isNotEmpty();
        String deepSql = start + (" " + open).repeat(20_000) + " " + middle + (" " + close).repeat(20_000);
        assertThat(getParseError(deepSql).getKind()).isEqualTo(ParseException.Kind.TOO_DEEP);
    }

    @Test
    void limitsTheNestingOfJsonColumns() {
        String nestedSql = "SELECT FROM json_table(a, '$' " + "COLUMNS (NESTED '$' ".repeat(20_000);
        assertThat(getParseError(nestedSql).getKind()).isEqualTo(ParseException.Kind.TOO_DEEP);
    }

    /** The kind determines which function and operators the gate checks, but is not visible in the printed SQL. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            trim(a)                      | BTRIM
            trim(leading from a)         | LTRIM
            trim(trailing from a)        | RTRIM
            a IS NORMALIZED              | IS_NORMALIZED
            a IS NOT NORMALIZED          | IS
            CASE a WHEN 1 THEN 2 END     | SIMPLE_CASE
            CASE WHEN a THEN 2 END       | CASE
            """)
    void distinguishesConstructKinds(String expression, ConstructKind expectedKind) {
        var select = (Query.Select) Parser.parse("SELECT " + expression).body();
        assertThat(((Expr.Construct) select.targets().getFirst().value()).kind())
                .isEqualTo(expectedKind);
    }

    @Test
    void acceptsLongListsWithinDepthLimit() {
        String sql = "SELECT 1 WHERE a IN (0" + ", 1".repeat(10_000) + ")" + " OR a = 1".repeat(10_000);
        assertThat(SqlPrinter.print(Parser.parse(sql))).endsWith("or (\"a\" = 1))");
    }

    @Test
    void escapesNamesAndLiteralsWhenPrinting() {
        assertThat(SqlPrinter.print(Parser.parse("SELECT $$\\'$$ \"a\"\"; --\", 1- -0x1F, 1_0 /* gone */")))
                .isEqualTo("select E'\\\\''' as \"a\"\"; --\", (1 - (- 31)), 10");
        assertThatIllegalArgumentException().isThrownBy(() -> new Literal(Literal.Kind.NUMBER, "1; DROP"));
        assertThatIllegalArgumentException().isThrownBy(() -> new Operator(QualifiedName.of(0, "+--"), false));
        assertThatIllegalArgumentException().isThrownBy(() -> new Operator(QualifiedName.of(0, "+;"), false));
    }

    @Test
    void visitsEveryChildComponentOfEachNode() throws Exception {
        var coveredAccessors = new HashSet<Object>();
        for (String sql : SqlCorpus.readAllStatements()) {
            Query query = SqlCorpus.tryParse(sql).orElse(null);
            if (query != null) {
                checkChildren(query, coveredAccessors);
                assertThat(copyTree(query)).isEqualTo(query);
            }
        }
        // Ensures that the corpus exercises every child accessor, so that the check above is not vacuous.
        assertThat(coveredAccessors).containsAll(findChildAccessors(Node.class).toList());
    }

    private static Node copyTree(Node node) {
        return AstWalker.mapChildren(node, ParserTest::copyTree);
    }

    private static void checkChildren(Node node, Set<Object> coveredAccessors) throws Exception {
        var expectedChildren = new ArrayList<Node>();
        for (RecordComponent component : getComponents(node.getClass())) {
            Object value = component.getAccessor().invoke(node);
            for (Object item : value instanceof List<?> list ? list : Arrays.asList(value)) {
                if (item instanceof Node child) {
                    expectedChildren.add(child);
                    coveredAccessors.add(getAccessor(component));
                }
            }
        }
        var visitedChildren = new ArrayList<Node>();
        AstWalker.forEachChild(node, visitedChildren::add);
        if (!visitedChildren.equals(expectedChildren)) {
            assertThat(visitedChildren).isEqualTo(expectedChildren);
        }
        for (Node child : expectedChildren) {
            checkChildren(child, coveredAccessors);
        }
    }

    private static final ClassValue<List<RecordComponent>> COMPONENTS = new ClassValue<>() {
        @Override
        protected List<RecordComponent> computeValue(Class<?> type) {
            return type.isRecord() ? List.of(type.getRecordComponents()) : List.of();
        }
    };

    private static List<RecordComponent> getComponents(Class<?> type) {
        return COMPONENTS.get(type);
    }

    private static Object getAccessor(RecordComponent component) {
        return component.getAccessor();
    }

    private static Stream<Object> findChildAccessors(Class<?> type) {
        if (type.isSealed()) {
            return Stream.of(type.getPermittedSubclasses()).flatMap(ParserTest::findChildAccessors);
        }
        return getComponents(type).stream().filter(ParserTest::hasNodeType).map(ParserTest::getAccessor);
    }

    private static boolean hasNodeType(RecordComponent component) {
        return Node.class.isAssignableFrom(
                component.getGenericType() instanceof ParameterizedType list
                        ? (Class<?>) list.getActualTypeArguments()[0]
                        : component.getType());
    }
}
