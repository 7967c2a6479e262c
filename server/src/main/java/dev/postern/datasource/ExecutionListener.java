package dev.postern.datasource;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** Receives what a call does as it happens, so that the audit record of a failed call has it too. */
public interface ExecutionListener {
    /** @param relations each as {@code schema.table} */
    void onRelationsResolved(List<String> relations);

    /** @param rowCount the rows that a read returned or a write affected, or null if the command reports none */
    void onRowsCounted(@Nullable Long rowCount);

    /** @throws dev.postern.problem.ProblemException to prevent the write */
    void beforeWrite();
}
