package dev.postern.util.text;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.Objects;

/** Reads a UTF-8 resource relative to the package of a class. */
public final class ClasspathResources {
    private ClasspathResources() {}

    public static String readText(Class<?> owner, String name) {
        try (InputStream input = Objects.requireNonNull(owner.getResourceAsStream(name), name)) {
            return new String(input.readAllBytes(), UTF_8);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
