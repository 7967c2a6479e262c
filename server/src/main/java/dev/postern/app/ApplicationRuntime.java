package dev.postern.app;

import dev.postern.audit.AuditLog;
import dev.postern.auth.TransportKind;
import dev.postern.config.Settings;
import dev.postern.config.ToolSettings;
import dev.postern.datasource.DatabaseBackend;
import dev.postern.datasource.DatabaseRegistry;
import dev.postern.tool.ActiveCalls;
import dev.postern.tool.CallPipeline;
import dev.postern.tool.ToolProvider;
import dev.postern.tool.ToolRegistry;
import dev.postern.tool.query.SavedQueryTools;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Holds the current {@link Application}, and the state that outlives its replacement: the audit log and active calls. */
public final class ApplicationRuntime implements AutoCloseable {
    private static final Duration SHUTDOWN_STEP_TIMEOUT = Duration.ofSeconds(2);

    private final Settings settings;
    private final TransportKind transport;
    private final List<ToolProvider> additionalProviders;
    private final ActiveCalls activeCalls = new ActiveCalls();
    private final @Nullable AuditLog auditLog;
    private volatile Application application;

    private ApplicationRuntime(
            Settings settings, TransportKind transport, List<ToolProvider> additionalProviders, boolean opensAuditLog) {
        this.settings = settings;
        this.transport = transport;
        this.additionalProviders = List.copyOf(additionalProviders);
        DatabaseRegistry databases = DatabaseRegistry.open(settings, transport);
        try {
            // The tools are validated first, so that invalid settings create no audit file.
            ToolRegistry toolRegistry = createToolRegistry(databases);
            this.auditLog = opensAuditLog ? AuditLog.open(settings).orElse(null) : null;
            this.application = createApplication(databases, toolRegistry);
        } catch (RuntimeException e) {
            databases.close();
            throw e;
        }
    }

    /** @throws dev.postern.config.SettingsException if the settings are invalid. An unreachable database is no error */
    public static ApplicationRuntime open(Settings settings, TransportKind transport) {
        return open(settings, transport, List.of());
    }

    /** @param additionalProviders their tools are listed after the built-in ones */
    public static ApplicationRuntime open(
            Settings settings, TransportKind transport, List<ToolProvider> additionalProviders) {
        return new ApplicationRuntime(settings, transport, additionalProviders, /* opensAuditLog= */ true);
    }

    /** Fails as {@link #open} would, but opens no audit log. Returns the names of the enabled tools. */
    public static List<String> validateSettings(Settings settings, TransportKind transport) {
        try (var runtime = new ApplicationRuntime(settings, transport, List.of(), /* opensAuditLog= */ false)) {
            return runtime.getApplication().getTools().getToolNames();
        }
    }

    /** Call it once for each request. */
    public Application getApplication() {
        return application;
    }

    /** Cancels the active calls, and closes the audit log after their outcomes are recorded. */
    @Override
    public void close() {
        activeCalls.cancelAll();
        activeCalls.awaitCompletion(SHUTDOWN_STEP_TIMEOUT);
        // A statement that did not stop loses its connection, and its call then records an unknown outcome.
        application.getDatabases().close();
        activeCalls.awaitCompletion(SHUTDOWN_STEP_TIMEOUT);
        if (auditLog != null) {
            auditLog.close();
        }
    }

    /** Later requests use {@code backend}. Statements that still run on the database that it replaces are stopped. */
    private synchronized void replaceDatabase(DatabaseBackend backend) {
        DatabaseRegistry previousDatabases = application.getDatabases();
        DatabaseRegistry databases = previousDatabases.withBackend(backend);
        application = createApplication(databases, createToolRegistry(databases));
        previousDatabases.getByName(backend.getInfo().name()).close();
    }

    private ToolRegistry createToolRegistry(DatabaseRegistry databases) {
        var providers = new ArrayList<ToolProvider>();
        providers.add(new BuiltInTools(settings, transport, databases, this::replaceDatabase));
        providers.add(new SavedQueryTools(settings));
        providers.addAll(additionalProviders);
        return new ToolRegistry(
                providers, databases, settings.find(ToolSettings.TOOLS).orElse(null));
    }

    private Application createApplication(DatabaseRegistry databases, ToolRegistry toolRegistry) {
        return new Application(transport, databases, toolRegistry, new CallPipeline(databases, auditLog, activeCalls));
    }
}
