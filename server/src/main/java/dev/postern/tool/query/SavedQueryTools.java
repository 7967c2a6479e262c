package dev.postern.tool.query;

import dev.postern.config.SavedQueryConfig;
import dev.postern.config.Settings;
import dev.postern.tool.Tool;
import dev.postern.tool.ToolProvider;
import java.util.ArrayList;
import java.util.List;

/** Provides a tool for each {@code [queries.NAME]} section. */
public final class SavedQueryTools implements ToolProvider {
    private final Settings settings;

    public SavedQueryTools(Settings settings) {
        this.settings = settings;
    }

    /** @throws dev.postern.config.SettingsException if no call of a saved query could succeed */
    @Override
    public List<Tool> listTools() {
        var tools = new ArrayList<Tool>();
        // The check keeps the classes for saved queries off the start-up path.
        if (!settings.getQuerySections().isEmpty()) {
            for (SavedQueryConfig config : SavedQueryConfig.parseAll(settings)) {
                new SavedQueryValidator(config).validate(settings.listDatabases());
                tools.add(new SavedQueryTool(config));
            }
        }
        return tools;
    }
}
