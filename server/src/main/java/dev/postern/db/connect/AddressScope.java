package dev.postern.db.connect;

import java.net.InetAddress;
import java.net.UnknownHostException;

/** The network that a connection crosses, which selects the TLS default when no {@code sslmode} is set. */
enum AddressScope {
    /** A loopback address or a Unix socket, on this machine or on the SSH bastion. */
    LOOPBACK,
    /** RFC 1918, carrier-grade NAT, link-local and unique local addresses, and other hosts behind the SSH bastion. */
    PRIVATE,
    PUBLIC;

    static AddressScope classifyAddress(InetAddress peer) throws UnknownHostException {
        // This converts an IPv4-mapped IPv6 address to IPv4.
        InetAddress address = InetAddress.getByAddress(peer.getAddress());
        if (address.isLoopbackAddress()) {
            return LOOPBACK;
        }
        byte[] bytes = address.getAddress();
        boolean isCarrierGradeNat = bytes.length == 4 && bytes[0] == 100 && (bytes[1] & 0xC0) == 64; // 100.64.0.0/10
        boolean isUniqueLocal = bytes.length == 16 && (bytes[0] & 0xFE) == 0xFC; // fc00::/7
        return address.isSiteLocalAddress() || address.isLinkLocalAddress() || isCarrierGradeNat || isUniqueLocal
                ? PRIVATE
                : PUBLIC;
    }
}
