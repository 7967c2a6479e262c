package dev.postern.tool;

import java.util.List;

/** The name under which an operation is audited, and what its arguments are validated against. */
public record OperationSignature(String name, ToolSpec.Effect effect, List<ToolParameter> parameters) {
    public static OperationSignature ofRead(String name, List<ToolParameter> parameters) {
        return new OperationSignature(name, ToolSpec.Effect.READS, parameters);
    }
}
