package dev.postern.tool;

import java.util.List;

/** A source of tools. It is queried each time that an application is built. */
public interface ToolProvider {
    /** In {@code tools/list} order. */
    List<Tool> listTools();
}
