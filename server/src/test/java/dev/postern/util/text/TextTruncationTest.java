package dev.postern.util.text;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.UnitTest;
import org.junit.jupiter.api.Test;

@UnitTest
class TextTruncationTest {
    /** Code points of 1, 2 and 4 bytes in UTF-8. The last takes two chars. */
    private static final String TEXT = "aé😀";

    @Test
    void keepsTextThatFitsExactly() {
        assertThat(TextTruncation.truncate(TEXT, 4)).isEqualTo(TEXT);
        assertThat(TextTruncation.truncateCodePoints(TEXT, 3, "~")).isEqualTo(TEXT);
        assertThat(TextTruncation.truncateUtf8(TEXT, 7)).isEqualTo(TEXT);
    }

    @Test
    void removesWholeCodePointThatExceedsLimit() {
        assertThat(TextTruncation.truncate(TEXT, 3)).isEqualTo("aé...");
        assertThat(TextTruncation.truncateCodePoints(TEXT, 2, "~")).isEqualTo("aé~");
        assertThat(TextTruncation.truncateUtf8(TEXT, 6)).isEqualTo("aé");
        assertThat(TextTruncation.truncateUtf8(TEXT, 2)).isEqualTo("a");
    }

    @Test
    void returnsOnlyMarkerWhenLimitIsZero() {
        assertThat(TextTruncation.truncate(TEXT.substring(3), 0, "~")).isEqualTo("~");
    }
}
