package dev.postern.testing;

import org.junit.jupiter.api.extension.AfterAllCallback;
import org.junit.jupiter.api.extension.BeforeAllCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** Fails a unit test that uses a database fixture. Test classes run one at a time in each JVM. */
final class UnitTestGuard implements BeforeAllCallback, AfterAllCallback {
    private static volatile Class<?> runningUnitTest;

    static void checkDatabaseAllowed() {
        Class<?> testClass = runningUnitTest;
        if (testClass != null) {
            throw new AssertionError(testClass.getSimpleName()
                    + " is a @UnitTest but uses a database. Move that test to a class without the annotation.");
        }
    }

    @Override
    public void beforeAll(ExtensionContext context) {
        runningUnitTest = context.getRequiredTestClass();
    }

    @Override
    public void afterAll(ExtensionContext context) {
        runningUnitTest = null;
    }
}
