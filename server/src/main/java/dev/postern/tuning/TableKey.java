package dev.postern.tuning;

/** An index key, and the access to its table in which a query uses it. */
record TableKey(TableAccess tableAccess, IndexKey key) {
    void addPredicate(TableAccess.PredicateKind kind) {
        tableAccess.addPredicate(kind, key);
    }
}
