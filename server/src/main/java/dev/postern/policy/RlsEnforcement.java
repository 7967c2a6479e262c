package dev.postern.policy;

import dev.postern.catalog.SecurityCatalog.Role;
import dev.postern.catalog.SecurityCatalog.SecuredRelation;

/** PostgreSQL's rules for whether row-level security applies to a role. */
final class RlsEnforcement {
    private RlsEnforcement() {}

    /** Whether the policies of {@code table} apply when {@code reader} reads it. */
    static boolean isRlsEnforced(SecuredRelation table, Role reader) {
        return table.hasRls() && !bypassesAllRls(reader) && !bypassesAsOwner(table, reader);
    }

    static boolean bypassesAllRls(Role reader) {
        return reader.isSuperuser() || reader.bypassesRls();
    }

    static boolean bypassesAsOwner(SecuredRelation table, Role reader) {
        return reader.memberOf().contains(table.owner()) && !table.forcesRls();
    }
}
