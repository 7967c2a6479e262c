package dev.postern.db.value;

/** A column of a result. For a domain, {@code typeOid} is that of the base type. */
public record ResultColumn(String name, int typeOid) {}
