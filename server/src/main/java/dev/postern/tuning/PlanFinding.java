package dev.postern.tuning;

/** A performance problem in a query plan, and how to fix it. */
public record PlanFinding(String kind, String problem, String remedy) {}
