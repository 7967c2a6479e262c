package dev.postern.app;

import java.util.Objects;

/** Build metadata from the JAR manifest. */
public final class BuildInfo {
    private BuildInfo() {}

    public static String getVersion() {
        return Objects.requireNonNullElse(BuildInfo.class.getPackage().getImplementationVersion(), "0.0.0");
    }
}
