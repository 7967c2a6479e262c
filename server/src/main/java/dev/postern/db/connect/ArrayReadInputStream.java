package dev.postern.db.connect;

import java.io.IOException;
import java.io.InputStream;

/** An input stream whose subclasses implement only the array overload of {@code read}. */
abstract class ArrayReadInputStream extends InputStream {
    @Override
    public abstract int read(byte[] bytes, int offset, int length) throws IOException;

    @Override
    public final int read() throws IOException {
        byte[] singleByte = new byte[1];
        return read(singleByte, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(singleByte[0]);
    }
}
