package dev.postern.policy;

/**
 * The reason why row-level security does not protect a relation.
 *
 * @param reason a clause without a trailing period
 * @param remedy SQL that fixes the violation, or an instruction if no statement can fix it
 */
public record RlsViolation(String reason, String remedy) {
    static final RlsViolation UNREAD_EXPRESSION = new RlsViolation(
            "a lock prevented a policy or a function that it depends on from being read",
            "Wait until the transaction that holds the lock has ended.");
}
