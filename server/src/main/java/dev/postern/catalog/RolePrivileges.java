package dev.postern.catalog;

import java.util.List;

/** The privileges of the query role, including those of every role that it is a member of. */
public record RolePrivileges(List<Grant> grants) {
    public enum Kind {
        READ,
        WRITE,
        CREATE,
        POWER
    }

    /**
     * The privileges of one grantee on one object. The grants on an object are ordered with PUBLIC first and the query
     * role last, because the grant of the query role includes inherited privileges.
     *
     * @param grantee a role name, or {@code public}
     * @param objectName the object as written after ON in a GRANT statement
     * @param items column names for {@code READ}, role attributes for {@code POWER}, otherwise privilege names
     */
    public record Grant(Kind kind, String grantee, long oid, String objectName, List<String> items) {
        public boolean isPublic() {
            return grantee.equals("public");
        }
    }
}
