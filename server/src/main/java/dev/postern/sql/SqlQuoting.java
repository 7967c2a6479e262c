package dev.postern.sql;

import dev.postern.problem.ErrorCode;

/** Quotes identifiers and strings so that PostgreSQL reads each as one token with exactly that value. */
public final class SqlQuoting {
    private SqlQuoting() {}

    /** Quotes {@code name} only if necessary, like {@code quote_ident}. */
    public static String quoteIdentifier(String name) {
        return isPlainIdentifier(name)
                        && KeywordCategories.canNameColumn(name)
                        && KeywordCategories.canNameFunction(name)
                ? name
                : quoteIdentifierAlways(name);
    }

    public static String quoteQualifiedName(String schema, String name) {
        return quoteIdentifier(schema) + '.' + quoteIdentifier(name);
    }

    /** Returns a string constant whose value does not depend on {@code standard_conforming_strings}. */
    public static String quoteLiteral(String text) {
        String quoted = '\'' + requireValidText(text).replace("'", "''") + '\'';
        return text.indexOf('\\') < 0 ? quoted : 'E' + quoted.replace("\\", "\\\\");
    }

    static String quoteIdentifierAlways(String name) {
        return '"' + requireValidText(name).replace("\"", "\"\"") + '"';
    }

    private static boolean isPlainIdentifier(String name) {
        for (int i = 0; i < name.length(); i++) {
            char c = name.charAt(i);
            if (!((c >= 'a' && c <= 'z') || c == '_' || (i > 0 && CharacterClasses.isDigit(c)))) {
                return false;
            }
        }
        return !name.isEmpty();
    }

    private static String requireValidText(String text) {
        if (CharacterClasses.findInvalidCharacter(text) >= 0) {
            throw ErrorCode.INVALID_TEXT.createException("SQL cannot contain a NUL character or an unpaired surrogate");
        }
        return text;
    }

    /** Folds an unquoted identifier as PostgreSQL does: only ASCII letters become lower case. */
    public static String foldCase(String identifier) {
        char[] chars = identifier.toCharArray();
        for (int index = 0; index < chars.length; index++) {
            chars[index] = CharacterClasses.foldCase(chars[index]);
        }
        return new String(chars);
    }
}
