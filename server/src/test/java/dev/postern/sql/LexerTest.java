package dev.postern.sql;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import dev.postern.problem.Problem;
import dev.postern.problem.ProblemException;
import dev.postern.sql.Token.Kind;
import dev.postern.testing.UnitTest;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

@UnitTest
class LexerTest {
    static Stream<Arguments> tokenizesValidSql() {
        return Stream.of(
                arguments("SeLeCt ÄB$1 \"A\"\"b\"", "select Äb$1 QUOTED_NAME(A\"b)"),
                arguments("a /* /* */ ' */ b /*/ */ c -- d\re --f\ng\013h", "a b c e g h"),
                arguments("'a\\' b 'c''d'", "STRING(a\\) b STRING(c'd)"),
                arguments("E'a\\'' b e'\\\\' c", "STRING(a') b STRING(\\) c"),
                arguments("E'\\b\\f\\n\\r\\t\\v\\q\\1012\\x41F\\xg\\8'", "STRING(\b\f\n\r\t\013qA2AFxg8)"),
                arguments("E'\\u00e9\\U0001F600\\uD83D\\uDE00\\😀\\xc3'\n'\\251'", "STRING(é😀😀😀é)"),
                arguments("E'\\x4'\n'1' E'\\xff'", "STRING(\0041) NON_UTF8_STRING(\uFFFD)"),
                arguments("E'a' -- '\n --\n '\\'' b", "STRING(a') b"),
                arguments("'a' 'b' /**/\n'c'", "STRING(a) STRING(b) STRING(c)"),
                arguments("U&'\\0061\\+01F600\\\\\\D83D'\n'\\DE00'", "STRING(a😀\\😀)"),
                arguments("u&\"!0061\\\" /**/ UEscape $$!$$ b", "QUOTED_NAME(a\\) b"),
                arguments("U&'a' uescapes u& 'b'", "STRING(a) uescapes u & STRING(b)"),
                arguments("B'1''0' X'f'\n'F' N'a'", "BIT_STRING(b1) STRING(0) BIT_STRING(xfF) nchar STRING(a)"),
                arguments("$a$ $b$ $A$ '$a$ $$$$ a$$", "STRING( $b$ $A$ ') STRING() a$$"),
                arguments("1 1. .5 1.5e-3 1_000.0_1 0x_fF 0o17 0b1", "1 1. .5 1.5e-3 1_000.0_1 0x_fF 0o17 0b1"),
                arguments("1e5 2E+5 " + "<".repeat(63), "1e5 2E+5 " + "<".repeat(63)),
                arguments("1..2 a.b::c:=d=>e[:]", "1 .. 2 a . b :: c := d => e [ : ]"),
                arguments("a<-1 a@-1 a*+-b a!=b a+/**/b a*--c\nb", "a < - 1 a @- 1 a * + - b a <> b a + b a * b"),
                // As versions 13 and 14 tokenize them.
                arguments("1from $1and 1e 1e+ 0x 0b12", "1 from PARAMETER(1) and 1 e 1 e + 0 x 0 b12"),
                arguments("1_0$a$, f(), 0xF$a$", "1 _0$a$ , f ( ) , 0 xf$a$"),
                arguments("1e'\\'' 1_0e'\\' 0x'1'", "1 STRING(') 1 _0e STRING(\\) 0 BIT_STRING(x1)"),
                arguments("a".repeat(64), "a".repeat(63)),
                arguments("\"" + "é".repeat(32) + "\"", "QUOTED_NAME(" + "é".repeat(31) + ")"),
                arguments("U&\"" + "\\+01F600".repeat(16) + "\"", "QUOTED_NAME(" + "😀".repeat(15) + ")"));
    }

    @ParameterizedTest
    @MethodSource
    void tokenizesValidSql(String sql, String expected) {
        assertThat(Lexer.tokenize(sql).stream().map(LexerTest::formatToken).collect(joining(" ")))
                .isEqualTo(expected + " END()");
    }

    private static String formatToken(Token token) {
        return switch (token.kind()) {
            case WORD, NUMBER, OPERATOR, PUNCTUATION -> token.value();
            default -> token.kind() + "(" + token.value() + ")";
        };
    }

    static Stream<Arguments> rejectsInvalidSqlWithMessageAndPosition() {
        return Stream.of(
                arguments("😀 'a", "unterminated quoted string", 3),
                arguments("E'a\\", "unterminated quoted string", 2),
                arguments("a \"b", "unterminated quoted name", 3),
                arguments("/* /* */", "unterminated /* comment", 1),
                arguments("$a$ $A$", "unterminated dollar-quoted string", 1),
                arguments("\"\"", "zero-length quoted name", 1),
                arguments("E'\\u12'", "invalid Unicode escape", 1),
                arguments("U&'\\'", "invalid Unicode escape", 1),
                arguments("E'\\UFFFFFFFF'", "invalid Unicode escape value", 1),
                arguments("U&'\\0000'", "invalid Unicode escape value", 1),
                arguments("E'\\uD83D\\n'", "invalid Unicode surrogate pair", 1),
                arguments("U&'\\DE00'", "invalid Unicode surrogate pair", 1),
                arguments("E'\\400'", "a string cannot contain a zero byte", 1),
                arguments("U&'' UESCAPE '+'", "invalid Unicode escape character", 14),
                arguments("U&'' UESCAPE U&'!'", "UESCAPE must be followed by a simple string", 14),
                arguments("<".repeat(64), "operator too long", 1),
                arguments("{fn a}", "syntax error at or near \"{\"", 1),
                arguments("$a b", "syntax error at or near \"$\"", 1),
                arguments("\0SELECT", "syntax error at or near character U+0000", 1),
                arguments("'a\0'", "syntax error at or near character U+0000", 3),
                arguments("a" + (char) 0xD800, "syntax error at or near character U+D800", 2));
    }

    @ParameterizedTest(name = "{1}")
    @MethodSource
    void rejectsInvalidSqlWithMessageAndPosition(String sql, String message, int position) {
        assertThat(catchThrowableOfType(ProblemException.class, () -> Lexer.tokenize(sql))
                        .getProblem())
                .isEqualTo(new Problem(Problem.Origin.DATABASE, message, "42601").withPosition(position));
    }

    @Test
    void recordsTokenOffsets() {
        assertThat(Lexer.tokenize(" U&'a' E'b'\n'c' X'1' "))
                .containsExactly(
                        new Token(Kind.STRING, "a", 1, 6),
                        new Token(Kind.STRING, "bc", 7, 15),
                        new Token(Kind.BIT_STRING, "x1", 16, 20),
                        new Token(Kind.END, "", 21, 21));
    }

    @Test
    void tokenizesLongRunsInLinearTime() {
        assertThat(Lexer.tokenize("+-".repeat(250_000))).hasSize(500_001);
        assertThat(Lexer.tokenize("U&'a' ".repeat(100_000))).hasSize(100_001);
        assertThat(Lexer.tokenize("/*".repeat(250_000) + "*/".repeat(250_000))).hasSize(1);
    }
}
