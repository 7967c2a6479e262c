package dev.postern.admin.setup;

import dev.postern.catalog.SecurityCatalog.SecuredColumn;
import dev.postern.catalog.SecurityCatalog.SecuredRelation;
import java.util.Locale;
import java.util.regex.Pattern;

/** A heuristic classification of a column, based only on names and types. */
enum ColumnSensitivity {
    SECRET,
    /** Personal data that remains useful when partially masked, such as an email address. */
    CONTACT,
    PERSONAL,
    ORDINARY;

    private static final Pattern CREDENTIAL = compileWordPattern(
            "pass ?word|passwd|pwd|passphrase|secrets?|token|salt|hash|digest|credentials?|t?otp|mfa|2fa|encrypted"
                    + "|(api|private|access|signing|encryption|license|session) ?keys?|(recovery|backup|reset) codes?");
    private static final Pattern IDENTIFIER = compileWordPattern(
            "ssn|social security|passport|(tax|national) (id|number)|(drivers?|driving) licen[cs]e|iban|cvv|cvc|pin"
                    + "|(card|account|routing|cc) (number|num|no)|credit card|bank account");
    private static final Pattern CONTACT_DETAIL =
            compileWordPattern("e ?mail(address)?|phone(number)?|telephone|mobile|fax");
    private static final Pattern PERSONAL_DETAIL = compileWordPattern(
            "(first|last|middle|full|given|family|maiden|user|contact|display|customer|patient|employee) ?name|surname|address\\d?|addr|street"
                    + "|zip|zipcode|postcode|postal|ip|latitude|longitude|salary|gender|ethnicity|religion|diagnosis"
                    + "|photo|picture");
    private static final Pattern BIRTH = compileWordPattern("birth|birthday|birthdate|dob|born");
    private static final Pattern PERSON_TABLE = compileWordPattern(
            "(customer|user|employee|contact|person|patient|member|client|student|lead)s?|people|staff");
    private static final Pattern SECRET_TABLE = compileWordPattern(
            "(password|secret|token|credential|session|api ?key|migration)s?|flyway|databasechangelog(lock)?");

    static ColumnSensitivity classifyColumn(SecuredRelation table, SecuredColumn column) {
        String name = toSpacedWords(column.name());
        String type = column.type();
        boolean isFlagOrTime = type.equals("boolean") || type.equals("date") || type.startsWith("time");
        boolean isNumber = type.matches("(small|big)int|integer|numeric|real|double precision");
        if (!isFlagOrTime
                && (IDENTIFIER.matcher(name).find()
                        || (!isNumber && CREDENTIAL.matcher(name).find()))) {
            return SECRET;
        }
        if (BIRTH.matcher(name).find()) {
            return PERSONAL;
        }
        // Keys are not masked, because a masked column cannot be used in a join.
        if (isFlagOrTime || name.endsWith(" id") || name.endsWith(" count")) {
            return ORDINARY;
        }
        if (CONTACT_DETAIL.matcher(name).find()) {
            return CONTACT;
        }
        boolean isPersonName = name.equals("name")
                && PERSON_TABLE.matcher(toSpacedWords(table.name())).find();
        return isPersonName
                        || type.equals("inet")
                        || PERSONAL_DETAIL.matcher(name).find()
                ? PERSONAL
                : ORDINARY;
    }

    /** Returns true if the table name suggests authentication data or a migration tool's metadata. */
    static boolean isInternal(SecuredRelation table) {
        return SECRET_TABLE.matcher(toSpacedWords(table.name())).find();
    }

    private static String toSpacedWords(String name) {
        return name.replaceAll("(?<=[a-z])(?=[A-Z])|[^\\p{L}\\p{N}]+", " ")
                .strip()
                .toLowerCase(Locale.ROOT);
    }

    private static Pattern compileWordPattern(String alternatives) {
        return Pattern.compile("\\b(" + alternatives + ")\\b");
    }
}
