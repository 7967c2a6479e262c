package dev.postern.db.connect;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;

/**
 * Removes pgjdbc's TimeZone and DateStyle from the startup message. pgjdbc sends the JVM's time zone and ISO, which
 * override the settings of the server, database and role, and so change the values of {@code current_date} and
 * {@code '1/2/2025'}. After the login both streams pass data through unchanged.
 */
final class StartupMessageFilter {
    private static final int HEADER_BYTES = 8;
    private static final int MAX_MESSAGE_BYTES = 1 << 20;

    private StartupMessageFilter() {}

    /** Removes TimeZone and DateStyle from the startup packet, which ends at pgjdbc's first flush. */
    static final class StartupOutputStream extends ArrayWriteOutputStream {
        private final OutputStream serverStream;
        private final ByteArrayOutputStream packet = new ByteArrayOutputStream();
        private boolean startupPacketSent;

        StartupOutputStream(OutputStream serverStream) {
            this.serverStream = serverStream;
        }

        @Override
        public void write(byte[] bytes, int offset, int length) throws IOException {
            (startupPacketSent ? serverStream : packet).write(bytes, offset, length);
        }

        @Override
        public void flush() throws IOException {
            if (!startupPacketSent && packet.size() > 0) {
                startupPacketSent = true;
                serverStream.write(removeDriverSettings(packet.toByteArray()));
            }
            serverStream.flush();
        }

        private static byte[] removeDriverSettings(byte[] packet) {
            String[] fields =
                    new String(packet, HEADER_BYTES, packet.length - HEADER_BYTES, ISO_8859_1).split("\0", -1);
            var retainedFields = new StringBuilder();
            for (int i = 0; !fields[i].isEmpty(); i += 2) {
                if (!fields[i].equals("TimeZone") && !fields[i].equals("DateStyle")) {
                    retainedFields
                            .append(fields[i])
                            .append('\0')
                            .append(fields[i + 1])
                            .append('\0');
                }
            }
            byte[] parameters = retainedFields.append('\0').toString().getBytes(ISO_8859_1);
            return ByteBuffer.allocate(HEADER_BYTES + parameters.length)
                    .putInt(HEADER_BYTES + parameters.length)
                    .put(packet, 4, 4)
                    .put(parameters)
                    .array();
        }
    }

    /** Validates authentication requests, and removes the DateStyle report, since the driver accepts only ISO. */
    static final class StartupInputStream extends ArrayReadInputStream {
        private final DataInputStream serverStream;
        private final boolean allowsCleartextPassword;
        private ByteBuffer message = ByteBuffer.allocate(0);
        private boolean isReadyForQuery;

        StartupInputStream(InputStream serverStream, boolean allowsCleartextPassword) {
            this.allowsCleartextPassword = allowsCleartextPassword;
            this.serverStream = new DataInputStream(serverStream);
        }

        @Override
        public int read(byte[] bytes, int offset, int length) throws IOException {
            while (!message.hasRemaining()) {
                if (isReadyForQuery) {
                    return serverStream.read(bytes, offset, length);
                }
                receiveMessage();
            }
            int count = Math.min(length, message.remaining());
            message.get(bytes, offset, count);
            return count;
        }

        @Override
        public int available() throws IOException {
            return isReadyForQuery ? message.remaining() + serverStream.available() : message.remaining();
        }

        private void receiveMessage() throws IOException {
            byte[] header = new byte[5];
            serverStream.readFully(header);
            int length = ByteBuffer.wrap(header).getInt(1);
            if (length < 4 || length > MAX_MESSAGE_BYTES || "RSKZENv".indexOf(header[0]) < 0) {
                throw new NotPostgresException();
            }
            byte[] body = new byte[length - 4];
            serverStream.readFully(body);
            if (header[0] == 'R') {
                AuthenticationMethods.validateRequest(body, allowsCleartextPassword);
            }
            isReadyForQuery = header[0] == 'Z';
            if (header[0] != 'S' || !new String(body, ISO_8859_1).startsWith("DateStyle\0")) {
                message = ByteBuffer.allocate(length + 1).put(header).put(body).flip();
            }
        }
    }
}
