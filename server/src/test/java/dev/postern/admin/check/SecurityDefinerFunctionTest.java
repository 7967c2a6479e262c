package dev.postern.admin.check;

import static org.assertj.core.api.Assertions.assertThat;

import dev.postern.guard.FunctionPatterns;
import dev.postern.policy.CatalogFixture;
import org.junit.jupiter.api.Test;

class SecurityDefinerFunctionTest {
    @Test
    void classifiesAllowedFunctionsIncludingCallees() {
        CatalogFixture fixture = CatalogFixture.create("""
                CREATE TABLE "Orders" (id int); CREATE TABLE plans (id int);
                CREATE PROCEDURE create_function(name text, security_mode text, body text) LANGUAGE plpgsql AS $$BEGIN
                  EXECUTE format('CREATE FUNCTION %I() RETURNS bigint SECURITY %s LANGUAGE plpgsql AS %L', name, security_mode,
                    'BEGIN ' || body || '; END');
                END$$;
                CALL create_function('f_constant', 'DEFINER', 'RETURN pg_catalog.abs(1)');
                CALL create_function('f_dynamic', 'DEFINER', 'EXECUTE $q$SELECT 1$q$');
                CALL create_function('f_exempt', 'DEFINER', 'RETURN (SELECT count(*) FROM plans)');
                CALL create_function('f_invoker', 'INVOKER', 'RETURN (SELECT count(*) FROM "Orders")');
                CALL create_function('f_reader', 'DEFINER', 'RETURN (SELECT count(*) FROM "Orders")');
                CALL create_function('f_setter', 'DEFINER', 'PERFORM SET_CONFIG($q$a.b$q$, NULL, false)');
                CALL create_function('f_system', 'DEFINER', 'RETURN (SELECT count(*) FROM pg_authid)');
                CALL create_function('unlisted', 'DEFINER', 'DELETE FROM "Orders"');
                CALL create_function('f_wrapper', 'INVOKER', 'RETURN unlisted()');
                CREATE FUNCTION f_native(int) RETURNS int SECURITY DEFINER LANGUAGE internal AS 'int4abs'""");
        var functions = FunctionPatterns.of(CatalogFixture.createSettings("ALLOWED_FUNCTIONS", "public.f_*"));
        assertThat(SecurityDefinerFunction.findAllowed(
                        fixture.createEffectivePolicy(
                                "ALLOWED_TABLES", "public.*", "RLS_EXEMPT_TABLES", "public.plans"),
                        functions))
                .map(function -> function.routine().name()
                        + (function.mayReadData() ? " reads" : "")
                        + (function.mayWrite() ? " writes" : ""))
                .containsExactly(
                        "f_constant",
                        "f_dynamic reads writes",
                        "f_exempt",
                        "f_native reads writes",
                        "f_reader reads",
                        "f_setter writes",
                        "f_system reads",
                        "f_wrapper reads writes");
    }
}
