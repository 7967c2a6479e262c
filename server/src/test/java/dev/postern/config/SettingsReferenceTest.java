package dev.postern.config;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.testing.UnitTest;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Objects;
import org.junit.jupiter.api.Test;

/** The tables in the settings reference come from the declarations. {@code bin/test --update-docs} regenerates them. */
@UnitTest
class SettingsReferenceTest {
    private static final Path REFERENCE_PAGE = Path.of("docs/settings.md");
    private static final String GENERATED_MARKER = "<!-- SettingsReferenceTest writes the rest of this page. -->\n";

    @Test
    void documentsEverySettingAsDeclared() throws IOException {
        String page = Files.readString(REFERENCE_PAGE);
        var expected = new StringBuilder(page.substring(0, page.indexOf(GENERATED_MARKER))).append(GENERATED_MARKER);
        for (SettingGroup group : SettingRegistry.GROUPS) {
            expected.append("\n## ")
                    .append(group.title)
                    .append("\n\n| Setting | Value | Default | Meaning |\n|---|---|---|---|\n");
            for (Setting<?> setting : group.settings) {
                expected.append("| `%s` | %s | %s | %s |\n"
                        .formatted(
                                setting.name(),
                                setting.type().description().replaceFirst(", such as.*", ""),
                                formatDefault(setting),
                                setting.description()));
            }
        }
        if (Boolean.getBoolean("updateDocs")) {
            Files.writeString(REFERENCE_PAGE, expected);
        }
        assertThat(Files.readString(REFERENCE_PAGE))
                .as("%s is out of date: run bin/test --update-docs", REFERENCE_PAGE)
                .isEqualTo(expected.toString());
    }

    private static String formatDefault(Setting<?> setting) {
        String directModeDefault = setting.defaultValue() == null ? "" : "`" + setting.defaultValue() + "`";
        return Objects.equals(setting.defaultValue(), setting.policyModeDefault())
                ? directModeDefault
                : (directModeDefault.isEmpty() ? "none" : directModeDefault) + "; policy mode `"
                        + setting.policyModeDefault() + "`";
    }
}
