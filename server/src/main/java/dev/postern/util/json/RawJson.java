package dev.postern.util.json;

/** One JSON value that is already serialized. It is written unchanged and is not validated. */
public record RawJson(String json) {}
