package dev.postern.mcp;

import dev.postern.app.Application;
import dev.postern.mcp.JsonRpcMessage.Request;
import dev.postern.util.json.JsonReader;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Finds the databases of a request before it runs, so that a transport can keep one queue for each database. */
public record DatabaseRouter(Application application) {
    /** The database that {@code request} can wait for. */
    public String resolveDatabase(Request request) {
        if (application.getDatabaseNames().size() == 1) {
            return application.getDatabaseNames().getFirst();
        }
        String toolName = request.method().equals("tools/call") ? request.getTargetName() : null;
        return application.getTools().resolveDatabaseName(toolName, findRequestedDatabase(request));
    }

    /** The databases whose later calls can depend on {@code request}, where calls run in order. */
    public List<String> findAffectedDatabases(Request request) {
        return request.method().equals("tools/call")
                        && JsonReader.getAtPath(request.params(), "arguments", "sql") instanceof String sql
                ? application
                        .getTools()
                        .findAffectedDatabases(request.getTargetName(), findRequestedDatabase(request), sql)
                : List.of(resolveDatabase(request));
    }

    /** The database that {@code request} names, which may not exist. */
    private @Nullable String findRequestedDatabase(Request request) {
        Object database = switch (request.method()) {
            case "tools/call" -> JsonReader.getAtPath(request.params(), "arguments", "database");
            case "completion/complete" -> JsonReader.getAtPath(request.params(), "context", "arguments", "database");
            case "resources/read" ->
                application.getResources().findDatabaseName(String.valueOf(request.getTargetName()));
            default -> null;
        };
        return database instanceof String name ? name : null;
    }
}
