package dev.postern.sql;

import static dev.postern.sql.TokenizedStatement.tokenize;
import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.UnitTest;
import org.junit.jupiter.api.Test;

@UnitTest
class TokenizedStatementTest {
    @Test
    void skipsLeadingAndTrailingSemicolons() {
        TokenizedStatement statement = tokenize(";; SELECT ';' AS x;; -- comment");

        assertThat(statement.findFirstIndex()).isEqualTo(2);
        assertThat(statement.getLastToken().value()).isEqualTo("x");
        assertThat(statement.findSecondStatement()).isEmpty();
        assertThat(statement.isEmpty()).isFalse();
    }

    @Test
    void treatsCommentsAndSemicolonsAsEmpty() {
        TokenizedStatement statement = tokenize("; /* SELECT */ ;");

        assertThat(statement.isEmpty()).isTrue();
        assertThat(statement.getLastToken().kind()).isEqualTo(Token.Kind.END);
    }

    @Test
    void findsSecondStatementAfterEmptyOnes() {
        assertThat(tokenize("SELECT 1;;; TABLE t").findSecondStatement().map(Token::value))
                .contains("table");
    }

    @Test
    void searchesBothDirectionsWithoutEnteringOrLeavingParentheses() {
        // Indexes: f=0 (=1 a=2 [=3 b=4 ,=5 c=6 ]=7 ,=8 d=9 )=10 ,=11 e=12
        TokenizedStatement statement = tokenize("f(a[b, c], d), e");

        assertThat(findComma(statement, 0, statement.size())).isEqualTo(11);
        assertThat(findComma(statement, 2, statement.size())).isEqualTo(8);
        assertThat(findComma(statement, 9, statement.size())).isEqualTo(statement.size());
        assertThat(findComma(statement, 9, -1)).isEqualTo(8);
        assertThat(findComma(statement, 7, -1)).isEqualTo(-1);
    }

    @Test
    void findsParametersOutsideStrings() {
        TokenizedStatement statement = tokenize("SELECT $2, '$3', $01, $12345678901");

        assertThat(statement.findParameterIndexes())
                .map(statement::getParameterNumber)
                .containsExactly(2, 1, Integer.MAX_VALUE);
    }

    @Test
    void readsQualifiedNameUpToFirstNonName() {
        TokenizedStatement statement = tokenize("Sales.\"Orders\".* + 1");

        assertThat(statement.readNameParts(0)).containsExactly("sales", "Orders");
        assertThat(statement.readNameParts(4)).isEmpty();
    }

    private static int findComma(TokenizedStatement statement, int startIndex, int endIndex) {
        return statement.findAtSameDepth(
                startIndex, endIndex, index -> statement.get(index).isSymbol(","));
    }
}
