package dev.postern.db.conninfo;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.config.SettingsException;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.EnumMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;
import java.util.StringJoiner;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * Parses a URL or a {@code key=value} connection string, optionally with shell quotes or a command prefix.
 *
 * <p>INVARIANT: errors never quote the input, because any part of a malformed string may belong to the password.
 */
final class ConnectionStringParser {
    private static final Pattern SHELL_WRAPPER =
            Pattern.compile("(?s)(?:psql\\s+|(?:export\\s+)?[A-Z_]*URL\\s*=\\s*)?(['\"]?)(.*)\\1");
    private static final Pattern SCHEME = Pattern.compile("(?i)(jdbc:)?postgres(?:ql)?(?:\\+\\w+)?://");
    private static final Pattern LOCATION = Pattern.compile("(?s)([^/?#]*)(?:/([^?#]*))?(?:\\?(.*)|#(.*))?");
    private static final Pattern HOST = Pattern.compile("(?:\\[([^\\]]+)\\]|([^:\\[\\]\\s]*))(?::(\\d*))?");
    private static final Pattern PARAMETER_NAME = Pattern.compile("[?&]([\\w-]+)=");
    private static final Pattern EMBEDDED_PARAMETER_NAME = Pattern.compile("(?:^|[?&;,#\\s])([\\w-]++)=");
    private static final Pattern PAIR = Pattern.compile(
            "(?s)\\G\\s*([\\w-]+)\\s*=\\s*(?:'((?:[^'\\\\]|\\\\.)*+)'|(?!')((?:[^\\s\\\\]|\\\\.)*+))\\s*");

    private final Map<ConnectionParameter, String> values = new EnumMap<>(ConnectionParameter.class);
    private final String settingName;
    private boolean hasEmptyCa;

    private ConnectionStringParser(String settingName) {
        this.settingName = settingName;
    }

    /** @param settingName the name of the setting in error messages */
    static Map<ConnectionParameter, String> parse(String text, String settingName) {
        Matcher wrapperMatcher = SHELL_WRAPPER.matcher(text.strip());
        String unwrappedText =
                wrapperMatcher.matches() ? wrapperMatcher.group(2).strip() : text;
        var parser = new ConnectionStringParser(settingName);
        Matcher scheme = SCHEME.matcher(unwrappedText);
        if (scheme.lookingAt()) {
            parser.parseUrl(unwrappedText.substring(scheme.end()), scheme.group(1) != null);
        } else {
            parser.parsePairs(unwrappedText);
        }
        return parser.validateValues();
    }

    /** Validates {@code pairs} from a service file with the same rules as {@link #parse}. */
    static Map<ConnectionParameter, String> parsePairMap(Map<String, String> pairs, String settingName) {
        var parser = new ConnectionStringParser(settingName);
        pairs.forEach(parser::putParameter);
        return parser.validateValues();
    }

    private Map<ConnectionParameter, String> validateValues() {
        // sslrootcert without a mode implies verify-full, so an empty value would silently disable verification.
        if (hasEmptyCa
                && !values.containsKey(ConnectionParameter.SSLMODE)
                && !values.containsKey(ConnectionParameter.SSL)) {
            throw createParseError("has no value for sslrootcert, and no sslmode");
        }
        return values;
    }

    private void parsePairs(String text) {
        int end = 0;
        for (Matcher pair = PAIR.matcher(text); pair.find(); end = pair.end()) {
            String value = pair.group(2) != null ? pair.group(2) : rejectEmbeddedParameter(pair.group(3));
            putParameter(pair.group(1), value.replaceAll("(?s)\\\\(.)", "$1"));
        }
        boolean hasSemicolons =
                values.getOrDefault(ConnectionParameter.HOST, "").contains(";");
        if (end < text.length() || values.isEmpty() || hasSemicolons) {
            throw createParseError("must be a URL such as postgres://user:password@host:5432/database, "
                    + "or pairs such as host=localhost dbname=shop");
        }
    }

    private void parseUrl(String url, boolean isJdbc) {
        int atSignIndex = findCredentialsEnd(url);
        if (atSignIndex >= 0) {
            String[] credentials = url.substring(0, atSignIndex).split(":", 2);
            putParameter("user", decodePercentEncoding(credentials[0]));
            putParameter("password", credentials.length > 1 ? decodePercentEncoding(credentials[1]) : "");
        }
        Matcher location = LOCATION.matcher(url.substring(atSignIndex + 1));
        if (!location.matches()) {
            throw createParseError("is not a URL");
        }
        parseHosts(location.group(1));
        putParameter("dbname", location.group(2) == null ? "" : decodePercentEncoding(location.group(2)));
        if (location.group(4) != null) {
            var _ = rejectEmbeddedParameter(location.group(4));
        }
        if (location.group(3) != null) {
            parseQuery(location.group(3), isJdbc);
        }
    }

    /** An unencoded password may contain {@code @/?#}, so it ends at the last {@code @} before the parameters. */
    private int findCredentialsEnd(String url) {
        int parametersIndex = url.length();
        int queryIndex = url.indexOf('?');
        Matcher nameMatcher =
                PARAMETER_NAME.matcher(url).region(queryIndex < 0 ? url.length() : queryIndex, url.length());
        while (parametersIndex == url.length() && nameMatcher.find()) {
            if (ConnectionParameter.findByName(nameMatcher.group(1)).isPresent()) {
                parametersIndex = nameMatcher.start();
            }
        }
        int atSignIndex = url.lastIndexOf('@', parametersIndex);
        // In u:p@host/db@x the host is ambiguous, and the password must not be sent to the wrong host.
        if (atSignIndex >= 0
                && url.lastIndexOf('/', atSignIndex) >= 0
                && url.substring(atSignIndex + 1, parametersIndex).matches("[^:/]*")
                && url.substring(0, atSignIndex).matches("(?s)(.*@)?[\\w.-]+(:\\d+)?/.*")) {
            throw createParseError("is ambiguous: write each @ that does not end the password as %40");
        }
        return atSignIndex;
    }

    private void parseHosts(String hostList) {
        var hosts = new StringJoiner(",");
        var ports = new StringJoiner(",");
        for (String entry : hostList.split(",", -1)) {
            Matcher host = HOST.matcher(entry);
            if (!host.matches()) {
                throw createParseError("has an invalid host or port: write host:5432, or [::1]:5432 for IPv6");
            }
            hosts.add(decodePercentEncoding(host.group(1) != null ? host.group(1) : host.group(2)));
            ports.add(host.group(3) == null ? "" : host.group(3));
        }
        putParameter("host", hosts.toString());
        putParameter("port", ports.toString());
    }

    private void parseQuery(String query, boolean isJdbc) {
        for (String assignment : query.split("&(amp;)?", -1)) {
            String[] pair = assignment.split("=", 2);
            String value = pair.length > 1 ? rejectEmbeddedParameter(pair[1]) : pair[0].equals("ssl") ? "true" : "";
            if (isJdbc) {
                value = value.replace('+', ' ');
            } else if (pair[0].equals("options")) {
                // Form encoding produces -c+a=b+-c+c=d. Any other plus sign is literal, as in Etc/GMT+5.
                value = value.replaceAll("(?<=-c)\\+|\\+(?=-)", " ");
            }
            putParameter(decodePercentEncoding(pair[0]), decodePercentEncoding(value));
        }
    }

    /** After a wrong separator, as in {@code ?schema=a?sslmode=require}, a security parameter would be ignored. */
    private String rejectEmbeddedParameter(String value) {
        for (Matcher nameMatcher = EMBEDDED_PARAMETER_NAME.matcher(value); nameMatcher.find(); ) {
            if (ConnectionParameter.findByName(nameMatcher.group(1))
                    .filter(ConnectionParameter::isSecurityParameter)
                    .isPresent()) {
                throw createParseError("has a TLS or authentication parameter inside the value of another parameter. "
                        + "Separate URL parameters with &, and write an empty value in a key=value string as ''");
            }
        }
        return value;
    }

    private void putParameter(String name, String value) {
        if (value.indexOf('\0') >= 0) {
            throw createParseError("must not contain a zero byte");
        }
        var parameter = ConnectionParameter.findByName(name);
        if (parameter.isEmpty() && ConnectionParameter.looksLikeTls(name)) {
            throw createParseError("has an unknown TLS parameter. "
                    + "Common TLS parameters are sslmode, sslrootcert, sslcert, sslkey and sslpassword");
        }
        if (parameter.filter(ConnectionParameter::isSecret).isEmpty()) {
            var _ = rejectEmbeddedParameter(parameter.isEmpty() ? name + "= " + value : value);
        }
        hasEmptyCa |= value.isEmpty() && parameter.equals(Optional.of(ConnectionParameter.SSLROOTCERT));
        if (value.isEmpty()
                && parameter.filter(ConnectionParameter::isSecurityMode).isPresent()) {
            throw createParseError("has no value for " + parameter.orElseThrow());
        }
        if (parameter.isPresent() && !value.isEmpty()) {
            values.put(parameter.get(), value);
        }
    }

    /** Returns {@code text} unchanged if it is not valid percent-encoded UTF-8, because it was then never encoded. */
    private static String decodePercentEncoding(String text) {
        byte[] encoded = text.getBytes(UTF_8);
        var decoded = new ByteArrayOutputStream();
        try {
            for (int i = 0; i < encoded.length; i++) {
                if (encoded[i] == '%') {
                    decoded.write(HexFormat.fromHexDigits(new String(encoded, i + 1, 2, UTF_8)));
                    i += 2;
                } else {
                    decoded.write(encoded[i]);
                }
            }
            return UTF_8.newDecoder()
                    .decode(ByteBuffer.wrap(decoded.toByteArray()))
                    .toString();
        } catch (IllegalArgumentException | IndexOutOfBoundsException | CharacterCodingException _) {
            return text;
        }
    }

    private SettingsException createParseError(String reason) {
        return new SettingsException(settingName + " " + reason + ".");
    }
}
