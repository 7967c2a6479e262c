/** SSH port forwarding through a bastion with a pinned host key. No local port is opened. */
@NullMarked
package dev.postern.ssh;

import org.jspecify.annotations.NullMarked;
