package dev.postern.gate;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.policy.MaskType;
import dev.postern.sql.AstWalker;
import dev.postern.sql.Expr;
import dev.postern.sql.Expr.ColumnRef;
import dev.postern.sql.Expr.Parameter;
import dev.postern.sql.Node;
import dev.postern.sql.Parser;
import dev.postern.sql.Query.Select;
import java.security.GeneralSecurityException;
import java.util.HexFormat;
import java.util.List;
import java.util.Objects;
import javax.crypto.Mac;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/**
 * Builds the masking expressions of one query. The hash mask is HMAC-SHA-256 with a key derived per tenant. It is built
 * from {@code sha256}, so it needs no extension.
 */
final class MaskRewriter {
    private static final String HMAC = "HmacSHA256";
    private static final int HMAC_BLOCK_BYTES = 64;
    private static final int HMAC_INNER_PAD = 0x36;
    private static final int HMAC_OUTER_PAD = 0x5C;

    private static final Expr REDACT_TEMPLATE = parseTemplate("'[redacted]'::pg_catalog.text");

    /**
     * Keeps the domain of an email address, and its first character if the local part has at least three. Keeps the
     * last four characters of other text that has more than eight.
     */
    private static final Expr PARTIAL_TEMPLATE = parseTemplate("""
            CASE WHEN v OPERATOR(pg_catalog.~) '^[^@\\s]+@[a-zA-Z0-9.-]+\\.[a-zA-Z]{2,}$'
                 THEN pg_catalog.regexp_replace(v, '^(?:([^@])[^@]{2,}|[^@]+)@', '\\1***@')
                 WHEN pg_catalog.length(v) OPERATOR(pg_catalog.>) 8 THEN pg_catalog.concat('***', pg_catalog.right(v, 4))
                 WHEN v IS NOT NULL THEN '***' END""");

    private static final Expr HASH_TEMPLATE = parseTemplate("""
            pg_catalog.left(pg_catalog.encode(
              pg_catalog.sha256($2::pg_catalog.bytea OPERATOR(pg_catalog.||)
                pg_catalog.sha256($1::pg_catalog.bytea OPERATOR(pg_catalog.||) pg_catalog.convert_to(v, 'UTF8'))),
              'hex'), 32)""");

    /** Regular expressions do not support nondeterministic collations. */
    private static final Expr TEXT_CAST_TEMPLATE = parseTemplate("v::pg_catalog.text COLLATE pg_catalog.\"C\"");

    /** Resets the collation, so that UNION ALL can combine a masked value with any other text. */
    private static final Expr DEFAULT_COLLATION_TEMPLATE = parseTemplate("v COLLATE pg_catalog.default");

    private final int callerParameterCount;
    private boolean usesHash;

    MaskRewriter(int callerParameterCount) {
        this.callerParameterCount = callerParameterCount;
    }

    private static Expr parseTemplate(String expression) {
        return ((Select) Parser.parse("SELECT " + expression).body())
                .targets()
                .getFirst()
                .value();
    }

    Expr applyMask(MaskType mask, ColumnRef column) {
        usesHash |= mask == MaskType.HASH;
        Expr template = switch (mask) {
            case REDACT -> REDACT_TEMPLATE;
            case PARTIAL -> PARTIAL_TEMPLATE;
            case HASH -> HASH_TEMPLATE;
        };
        return (Expr) fillTemplate(
                DEFAULT_COLLATION_TEMPLATE, fillTemplate(template, fillTemplate(TEXT_CAST_TEMPLATE, column)));
    }

    private Node fillTemplate(Node template, Node value) {
        return switch (template) {
            case ColumnRef _ -> value;
            case Parameter key -> new Parameter(callerParameterCount + key.number(), Node.NO_OFFSET);
            default -> AstWalker.mapChildren(template, child -> fillTemplate(child, value));
        };
    }

    /** Returns the tenant's key XORed with HMAC's inner and outer pads, or an empty list if no column is hashed. */
    List<String> createKeyParameters(@Nullable String secret, @Nullable String tenant) {
        if (!usesHash) {
            return List.of();
        }
        try {
            Mac mac = Mac.getInstance(HMAC);
            mac.init(new SecretKeySpec(Objects.requireNonNull(secret).getBytes(UTF_8), HMAC));
            byte[] key = mac.doFinal((tenant == null ? "no tenant" : "tenant:" + tenant).getBytes(UTF_8));
            return List.of(encodePaddedKey(key, HMAC_INNER_PAD), encodePaddedKey(key, HMAC_OUTER_PAD));
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }

    private static String encodePaddedKey(byte[] key, int pad) {
        byte[] block = new byte[HMAC_BLOCK_BYTES];
        for (int i = 0; i < block.length; i++) {
            block[i] = (byte) (pad ^ (i < key.length ? key[i] : 0));
        }
        return "\\x" + HexFormat.of().formatHex(block);
    }
}
