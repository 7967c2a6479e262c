package dev.postern.db.connect;

import java.net.InetAddress;
import java.net.Proxy;
import java.net.Socket;
import java.net.UnknownHostException;

/** Name resolution and TCP sockets. Tests override both, to simulate a remote address on loopback. */
class Network {
    InetAddress[] resolveHost(String name) throws UnknownHostException {
        return InetAddress.getAllByName(name);
    }

    Socket createSocket() {
        return new Socket(Proxy.NO_PROXY);
    }
}
