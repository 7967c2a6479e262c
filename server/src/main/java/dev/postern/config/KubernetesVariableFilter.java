package dev.postern.config;

import java.util.HashMap;
import java.util.Map;

/**
 * Removes the variables that Kubernetes defines in a pod for every service in its namespace. Those of a service named
 * {@code pg} or {@code postern-database} collide with the names of settings.
 */
final class KubernetesVariableFilter {
    private static final String SERVICE_SUFFIX = ".*_(SERVICE_HOST|SERVICE_PORT(_\\w+)?|PORT_\\d+_(TCP|UDP|SCTP)_\\w+)";

    private KubernetesVariableFilter() {}

    static Map<String, String> removeServiceVariables(Map<String, String> environment) {
        var remainingVariables = new HashMap<String, String>();
        for (Map.Entry<String, String> variable : environment.entrySet()) {
            if (!isServiceVariable(variable.getKey(), variable.getValue())) {
                remainingVariables.put(variable.getKey(), variable.getValue());
            }
        }
        return remainingVariables;
    }

    private static boolean isServiceVariable(String name, String value) {
        if (value.startsWith("tcp://") || value.startsWith("udp://") || value.startsWith("sctp://")) {
            return name.endsWith("_PORT") || name.contains("_PORT_");
        }
        // A service variable is an address, port or protocol. A connection string always defines a database.
        return name.startsWith(SettingRegistry.NAMED_DATABASE_PREFIX)
                && name.matches(SERVICE_SUFFIX)
                && value.matches("[\\w.:]+");
    }
}
