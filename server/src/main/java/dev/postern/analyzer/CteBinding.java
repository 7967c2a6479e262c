package dev.postern.analyzer;

import java.util.List;

/** A CTE that is in scope. */
interface CteBinding {
    String getPrintedName();

    /** Returns the CTE's columns. {@code offset} is the position of the reference, for error reporting. */
    List<Field> resolveFields(int offset);
}
