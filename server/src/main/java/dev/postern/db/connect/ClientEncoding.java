package dev.postern.db.connect;

import dev.postern.db.conninfo.ConnectionParameter;
import dev.postern.db.conninfo.ConnectionParameters;
import dev.postern.db.conninfo.StartupOptions;
import dev.postern.problem.ErrorCode;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * The requested {@code client_encoding}. Postern always uses UTF8, to which the server converts every database encoding
 * but SQL_ASCII.
 *
 * @param origin the setting that requested it
 */
record ClientEncoding(String name, String origin) {
    static ClientEncoding of(ConnectionParameters parameters, StartupOptions options) {
        Optional<String> parameter = parameters.find(ConnectionParameter.CLIENT_ENCODING);
        return parameter.isPresent()
                ? new ClientEncoding(parameter.get(), parameters.describeOrigin(ConnectionParameter.CLIENT_ENCODING))
                : new ClientEncoding(
                        options.settings().getOrDefault("client_encoding", "UTF8"),
                        parameters.describeOrigin(ConnectionParameter.OPTIONS));
    }

    /** Without conversion, comparisons with non-ASCII text would not match, and writes would mix two encodings. */
    void validateConversion(@Nullable String serverEncoding) {
        if ("SQL_ASCII".equals(serverEncoding)
                && !List.of("utf8", "unicode", "sqlascii", "auto").contains(ConnectionParameter.normalizeName(name))) {
            throw ErrorCode.CANNOT_CONNECT
                    .createProblem(origin + " requests the encoding " + name
                            + ", but Postern uses UTF8, and a SQL_ASCII database does not convert text.")
                    .withHint("Remove client_encoding, and read a " + name + " column as convert_from(convert("
                            + "convert_to(column, 'SQL_ASCII'), '" + name + "', 'UTF8'), 'SQL_ASCII').")
                    .toException();
        }
    }
}
