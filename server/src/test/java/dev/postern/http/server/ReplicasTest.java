package dev.postern.http.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.audit.AuditTableFixture;
import dev.postern.audit.reader.AuditReader;
import dev.postern.config.Settings;
import dev.postern.http.server.TestServers.ServerProcess;
import dev.postern.mcp.JsonRpcMessages;
import dev.postern.testing.ExternalResources;
import dev.postern.testing.TestDatabase;
import dev.postern.testkit.FakeOAuthIssuer;
import dev.postern.testkit.Polling;
import dev.postern.testkit.ServerProcesses;
import java.net.URI;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Tests two replicas that share one audit table, behind nginx without session affinity. */
class ReplicasTest {
    private final TestDatabase auditDatabase = AuditTableFixture.createDatabase();
    private final AtomicInteger callCounter = new AtomicInteger();
    private final Set<String> completedCalls = ConcurrentHashMap.newKeySet();
    private final AtomicInteger lostCallCount = new AtomicInteger();
    private final AtomicBoolean stopRequested = new AtomicBoolean();

    @Test
    void preservesIsolationAndAuditRecordsWhenReplicaIsKilled(@TempDir Path directory) throws Exception {
        Path nginx = ExternalResources.requirePath(Path.of("/usr/sbin/nginx"));
        int clientCount = 8;
        try (var issuer = new FakeOAuthIssuer();
                ServerProcess replicaToKill = startReplica(directory, issuer);
                ServerProcess survivingReplica = startReplica(directory, issuer);
                var executor = Executors.newVirtualThreadPerTaskExecutor()) {
            int port = ServerProcesses.findFreePort();
            Path configFile = writeNginxConfig(directory, port, replicaToKill.awaitUrl(), survivingReplica.awaitUrl());
            Process proxy = new ProcessBuilder(
                            nginx.toString(), "-p", directory.toString(), "-c", configFile.toString())
                    .inheritIO()
                    .start();
            try {
                Polling.waitUntil(() -> Files.exists(directory.resolve("nginx.pid")));
                var clientTasks = new ArrayList<Future<?>>();
                for (int i = 0; i < clientCount; i++) {
                    String tenant = i % 2 == 0 ? "acme" : "globex";
                    HttpTestClient baseClient = new HttpTestClient("http://127.0.0.1:" + port)
                            .withToken(issuer.issueToken("sub", "u" + i, "org", tenant));
                    HttpTestClient client = i % 4 < 2
                            ? baseClient.openSession()
                            : baseClient.withStatelessHeaders("tools/call", "query");
                    clientTasks.add(executor.submit(() -> callUntilStopped(client, tenant)));
                }
                Polling.waitUntil(() ->
                        completedCalls.size() > 300 || clientTasks.stream().anyMatch(Future::isDone));
                replicaToKill.process().destroyForcibly().waitFor();
                int completedBeforeKill = completedCalls.size();
                Polling.waitUntil(() -> completedCalls.size() > completedBeforeKill + 300
                        || clientTasks.stream().anyMatch(Future::isDone));
                stopRequested.set(true);
                for (Future<?> client : clientTasks) {
                    client.get();
                }
            } finally {
                stopRequested.set(true);
                proxy.destroy();
                proxy.waitFor();
            }
        }

        assertThat(lostCallCount.get())
                .as("calls lost when the replica was killed")
                .isLessThanOrEqualTo(2 * clientCount);
        assertThat(auditDatabase.queryColumn("""
                SELECT concat(record::json->>'tenant', ' ', record::json->>'sql') FROM postern_audit.records""")).containsAll(completedCalls);
        assertThat(auditDatabase.queryColumn(
                        "SELECT chain FROM postern_audit.records GROUP BY chain HAVING count(*) > 50"))
                .hasSize(2);
        try (var reader = AuditReader.open(
                Settings.of(Map.of("AUDIT_LOG", AuditTableFixture.getAuditorUrl(auditDatabase))), _ -> {})) {
            assertThat(reader.verify(false).isIntact()).isTrue();
        }
    }

    private ServerProcess startReplica(Path directory, FakeOAuthIssuer issuer) throws Exception {
        Map<String, String> settings =
                TenantFixture.createSettings(issuer.url, "org", AuditTableFixture.getWriterUrl(auditDatabase));
        return ServerProcess.start(directory, TestServers.mergeSettings(settings, "PG_STATEMENT_TIMEOUT", "30s"));
    }

    private void callUntilStopped(HttpTestClient client, String tenant) {
        boolean isStateless = client.headers().containsKey("Mcp-Method");
        while (!stopRequested.get()) {
            String sql = TenantFixture.VISIBLE_TENANTS_SQL + " WHERE id > -" + callCounter.incrementAndGet();
            Map<String, Object> call = JsonRpcMessages.buildCallParams("query", sql);
            HttpResponse<String> response = client.postAsync(JsonRpcMessages.buildRequest(
                            1, "tools/call", isStateless ? JsonRpcMessages.withStatelessMeta(call) : call))
                    .exceptionally(_ -> null)
                    .join();
            if (response == null || response.statusCode() == 502) {
                lostCallCount.incrementAndGet();
            } else {
                assertThat(JsonRpcMessages.getFirstValue(HttpTestClient.parseJsonBody(response)))
                        .isEqualTo(tenant);
                completedCalls.add(tenant + " " + sql);
            }
        }
    }

    /** The upstream and the location are those of docs/deployment.md. */
    private static Path writeNginxConfig(Path directory, int port, String firstUrl, String secondUrl) throws Exception {
        return Files.writeString(directory.resolve("nginx.conf"), """
                daemon off; master_process off; pid nginx.pid; error_log error.log;
                events {}
                http {
                  access_log off;
                  client_body_temp_path body; proxy_temp_path proxy;
                  fastcgi_temp_path fastcgi; uwsgi_temp_path uwsgi; scgi_temp_path scgi;
                  upstream postern { server %s; server %s; keepalive 32; }
                  server {
                    listen 127.0.0.1:%d;
                    location / {
                      proxy_pass http://postern;
                      proxy_http_version 1.1;
                      proxy_set_header Connection "";
                      proxy_set_header Host $host;
                      client_max_body_size 4m;
                    }
                  }
                }
                """.formatted(
                URI.create(firstUrl).getAuthority(), URI.create(secondUrl).getAuthority(), port));
    }
}
