package dev.postern.cli;

import dev.postern.config.AuditSettings;
import dev.postern.config.PolicySettings;
import dev.postern.config.Setting;
import dev.postern.config.SettingType;
import dev.postern.config.SettingsException;
import dev.postern.config.ToolSettings;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Parameters;
import picocli.CommandLine.Spec;
import tools.jackson.databind.json.JsonMapper;

@Command(
        name = "install",
        description = "Print an MCP client's configuration entry for Postern, and its file path. No file is changed.",
        footer = {"%nExample:", "  postern install cursor --config ~/postern.toml"})
final class InstallCommand implements Callable<Integer> {
    private static final JsonMapper JSON = new JsonMapper();

    /** A placeholder. The actual DATABASE_URL is never printed, because entries are committed and shared. */
    private static final String EXAMPLE_URL = "postgres://user:password@localhost:5432/database";

    /** If one of these settings is omitted, the server still starts, with wider access or weaker auditing. */
    private static final List<Setting<?>> SECURITY_SETTINGS = List.of(
            PolicySettings.ALLOWED_TABLES,
            PolicySettings.ALLOWED_COLUMNS,
            PolicySettings.MASKED_COLUMNS,
            ToolSettings.ROLE,
            ToolSettings.TOOLS,
            ToolSettings.ROW_CAP,
            AuditSettings.LOG,
            AuditSettings.KEY);

    private enum Client {
        CLAUDE_CODE("mcpServers", true, ".mcp.json in your project's root"),
        CLAUDE_DESKTOP(
                "mcpServers",
                false,
                "~/Library/Application Support/Claude/claude_desktop_config.json,"
                        + " or on Windows %APPDATA%\\Claude\\claude_desktop_config.json"),
        CURSOR("mcpServers", true, "~/.cursor/mcp.json, or .cursor/mcp.json in a project"),
        VSCODE("servers", true, ".vscode/mcp.json in a workspace, or mcp.json in your user profile"),
        CODEX("mcp_servers", false, "~/.codex/config.toml"),
        WINDSURF("mcpServers", false, "~/.codeium/windsurf/mcp_config.json");

        final String section;
        final boolean requiresTransportType;
        final String file;

        Client(String section, boolean requiresTransportType, String file) {
            this.section = section;
            this.requiresTransportType = requiresTransportType;
            this.file = file;
        }

        String getCliName() {
            return name().toLowerCase(Locale.ROOT).replace('_', '-');
        }
    }

    static final class ClientNames implements Iterable<String> {
        @Override
        public Iterator<String> iterator() {
            return Stream.of(Client.values()).map(Client::getCliName).iterator();
        }
    }

    @Spec
    @SuppressWarnings("NullAway.Init")
    CommandSpec command;

    @Parameters(
            paramLabel = "CLIENT",
            completionCandidates = ClientNames.class,
            description = "${COMPLETION-CANDIDATES}")
    String clientName = "";

    @Option(names = "--json", description = "Print the file path and the entry as one JSON object.")
    boolean json;

    @Override
    public Integer call() {
        Client client = Stream.of(Client.values())
                .filter(candidate -> candidate.getCliName().equalsIgnoreCase(clientName))
                .findAny()
                .orElseThrow(() -> new ParameterException(
                        command.commandLine(), "CLIENT must be one of " + String.join(", ", new ClientNames()) + "."));
        Map<String, Object> serverConfig = buildServerConfig(client);
        String entry = client == Client.CODEX
                ? formatToml(client.section, serverConfig)
                : JSON.writerWithDefaultPrettyPrinter()
                        .writeValueAsString(Map.of(client.section, Map.of("postgres", serverConfig)));
        if (json) {
            System.out.println(JSON.createObjectNode()
                    .put("client", client.getCliName())
                    .put("file", client.file)
                    .put("entry", entry));
        } else {
            System.err.println("Add this to " + client.file
                    + (serverConfig.containsKey("env")
                            ? ", with your own DATABASE_URL:"
                            : ", and put settings that are not in the settings file under env:"));
            System.out.println(entry);
        }
        return ExitCodes.SUCCESS;
    }

    private Map<String, Object> buildServerConfig(Client client) {
        var serverConfig = new LinkedHashMap<String, Object>();
        if (client.requiresTransportType) {
            serverConfig.put("type", "stdio");
        }
        serverConfig.put("command", System.getProperty("postern.launcher", "postern"));
        String configFile = Optional.ofNullable(ConfigOption.getConfigFile(command))
                .or(() -> Optional.ofNullable(System.getenv("POSTERN_CONFIG")).filter(file -> !file.isBlank()))
                .orElse(null);
        if (configFile != null && configFile.isBlank()) {
            throw new SettingsException("--config must name a file.");
        }
        rejectSecuritySettingsInEnvironment();
        if (configFile == null) {
            serverConfig.put("args", List.of());
            serverConfig.put("env", Map.of("DATABASE_URL", EXAMPLE_URL));
        } else {
            // The path must be absolute, because the client chooses the server's working directory.
            serverConfig.put(
                    "args",
                    List.of(
                            "--config",
                            SettingType.parsePath(configFile)
                                    .toAbsolutePath()
                                    .normalize()
                                    .toString()));
        }
        return serverConfig;
    }

    /** A client does not inherit this shell's environment, so the server would run without these settings. */
    private static void rejectSecuritySettingsInEnvironment() {
        for (Setting<?> setting : SECURITY_SETTINGS) {
            if (System.getenv(setting.name()) != null) {
                throw new SettingsException(setting.name()
                        + " is set in this shell, but the client will not inherit it. Move it to a settings file,"
                        + " and pass that file with --config.");
            }
        }
    }

    /** Serializes values as JSON, whose string and array syntax is valid TOML. */
    private static String formatToml(String section, Map<String, Object> serverConfig) {
        var text = new StringBuilder("[" + section + ".postgres]");
        serverConfig.forEach((key, value) -> text.append("\n" + key + " = ")
                .append(
                        key.equals("env")
                                ? "{ DATABASE_URL = \"" + EXAMPLE_URL + "\" }"
                                : JSON.writeValueAsString(value)));
        return text.toString();
    }
}
