package dev.postern.mcp;

/** How a transport delivers the messages that the server originates during one call. */
public interface OutboundTransport {
    /**
     * @param jsonLine one JSON-RPC message, followed by a line feed
     * @return false if this client cannot receive the message
     */
    boolean send(byte[] jsonLine);

    /** The call begins to wait for the client, so the transport can release the resources that it reserved for the call. */
    default void suspendCall() {}

    /**
     * The wait has ended and the call continues. Not called if the call was cancelled.
     *
     * @throws dev.postern.problem.ProblemException if the resources cannot be acquired again
     */
    default void resumeCall() {}
}
