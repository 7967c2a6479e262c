package dev.postern.guard;

import dev.postern.sql.Token;
import dev.postern.sql.TokenizedStatement;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Scans SQL text for effects that a rollback does not undo, and for database objects that may run more code. */
public final class IrreversibleEffectFinder {
    public enum Operation {
        CALL,
        OPERATOR,
        EXECUTE,
        READ,
        REFRESH,
        INSERT,
        UPDATE,
        DELETE,
        TRUNCATE,
        DDL
    }

    /** @param schema null if the name is unqualified */
    public record ObjectUse(Operation operation, @Nullable String schema, String name) {}

    /** Keywords after which {@code name(...)} is a function definition or signature, not a call. */
    private static final Set<String> BEFORE_SIGNATURE = Set.of("function", "procedure", "routine", "exists");

    private static final Set<String> BEFORE_TABLE = Set.of("into", "table", "references", "copy");
    private static final Set<String> BEFORE_STATEMENT = Set.of("begin", "then", "else", "loop");
    private static final Set<String> DDL_COMMANDS =
            Set.of("create", "alter", "drop", "grant", "revoke", "comment", "import", "refresh", "reindex", "security");
    private static final Set<String> COPY_DIRECTIONS = Set.of("to", "from");

    private IrreversibleEffectFinder() {}

    /** The name of the first function or command whose effect a rollback does not undo. */
    public static Optional<String> findEffect(TokenizedStatement statement) {
        for (int i = 0; i < statement.size(); i++) {
            String name = statement.get(i).value();
            // pg_net only enqueues requests, and the queue is transactional.
            if (isCall(statement, i)
                    && DangerousFunctions.isIrreversible(name)
                    && !"net".equals(statement.getQualifier(i))) {
                return Optional.of(name);
            }
            if (isStatementStart(statement, i) && isIrreversibleCommand(statement, i)) {
                return Optional.of(name.toUpperCase(Locale.ROOT));
            }
        }
        return Optional.empty();
    }

    /** Whether {@code statement} calls {@code nextval} without an INSERT, UPDATE, CREATE or ALTER. */
    public static boolean onlyAdvancesSequence(TokenizedStatement statement) {
        boolean callsNextval = false;
        for (int i = 0; i < statement.size(); i++) {
            Token token = statement.get(i);
            if (token.isWord("insert") || token.isWord("update") || token.isWord("create") || token.isWord("alter")) {
                return false;
            }
            callsNextval |= token.value().equals("nextval") && isCall(statement, i);
        }
        return callsNextval;
    }

    public static List<ObjectUse> listObjectUses(TokenizedStatement statement) {
        var uses = new ArrayList<ObjectUse>();
        for (RelationReference reference : RelationReference.findAll(statement)) {
            uses.add(new ObjectUse(Operation.READ, reference.getSchema(), reference.getName()));
        }
        for (int i = 0; i < statement.size(); i++) {
            Token token = statement.get(i);
            if (isCall(statement, i)) {
                uses.add(new ObjectUse(Operation.CALL, statement.getQualifier(i), token.value()));
            } else if (token.kind() == Token.Kind.OPERATOR) {
                uses.add(new ObjectUse(Operation.OPERATOR, null, token.value()));
            } else if (token.kind() == Token.Kind.WORD) {
                if ((isStatementStart(statement, i) && statement.isKeyword(i, DDL_COMMANDS))
                        || (token.isWord("into") && statement.getFirstToken().isWord("select"))) {
                    uses.add(new ObjectUse(Operation.DDL, null, ""));
                }
                addTargets(statement, i, uses);
            }
        }
        return uses;
    }

    private static void addTargets(TokenizedStatement statement, int index, List<ObjectUse> uses) {
        Token next = statement.get(index + 1);
        switch (statement.get(index).value()) {
            case "insert" -> {
                addTarget(statement, index + 2, Operation.INSERT, uses);
                if (updatesOnConflict(statement, index)) {
                    addTarget(statement, index + 2, Operation.UPDATE, uses);
                }
            }
            case "merge" -> {
                for (Operation operation : List.of(Operation.INSERT, Operation.UPDATE, Operation.DELETE)) {
                    addTarget(statement, index + 2, operation, uses);
                }
            }
            case "update" -> addTarget(statement, index + 1, Operation.UPDATE, uses);
            case "delete" -> addTarget(statement, index + 2, Operation.DELETE, uses);
            case "copy" -> addTarget(statement, index + 1, Operation.INSERT, uses);
            case "refresh" ->
                addTarget(
                        statement,
                        statement.get(index + 3).isWord("concurrently") ? index + 4 : index + 3,
                        Operation.REFRESH,
                        uses);
            case "execute" -> addTarget(statement, index + 1, Operation.EXECUTE, uses);
            case "truncate" -> {
                int position = next.isWord("table") ? index + 1 : index;
                do {
                    position = addTarget(statement, position + 1, Operation.TRUNCATE, uses) + 1;
                } while (statement.get(position).isSymbol(","));
            }
            default -> {}
        }
    }

    /** Returns the index of the name's last part. */
    private static int addTarget(TokenizedStatement statement, int start, Operation operation, List<ObjectUse> uses) {
        int index = statement.findNameEnd(statement.get(start).isWord("only") ? start + 1 : start);
        if (statement.get(index).isName()) {
            uses.add(new ObjectUse(
                    operation,
                    statement.getQualifier(index),
                    statement.get(index).value()));
        }
        return index;
    }

    private static boolean updatesOnConflict(TokenizedStatement statement, int insertIndex) {
        for (int i = insertIndex + 1;
                !statement.isTerminator(i) && !statement.get(i).isWord("insert");
                i = statement.findNextSibling(i)) {
            if (statement.get(i).isWord("do") && statement.get(i + 1).isWord("update")) {
                return true;
            }
        }
        return false;
    }

    /** Whether the token at {@code index} is the function name in {@code f(x)} or {@code (x).f}. */
    private static boolean isCall(TokenizedStatement statement, int index) {
        if (!statement.get(index).isName()) {
            return false;
        }
        if (!statement.get(index + 1).isSymbol("(")) {
            return statement.get(index - 1).isSymbol(".")
                    && (statement.get(index - 2).isSymbol(")")
                            || statement.get(index).value().startsWith("pg_"));
        }
        int previousIndex = statement.findNameStart(index) - 1;
        return !statement.isKeyword(previousIndex, BEFORE_SIGNATURE)
                && !statement.isKeyword(previousIndex, BEFORE_TABLE);
    }

    private static boolean isStatementStart(TokenizedStatement statement, int index) {
        return statement.get(index).kind() == Token.Kind.WORD
                && (index == 0
                        || statement.get(index - 1).isSymbol(";")
                        || statement.isKeyword(index - 1, BEFORE_STATEMENT));
    }

    /** Also checks the following tokens, because a command keyword can be a variable or a word in a string. */
    private static boolean isIrreversibleCommand(TokenizedStatement statement, int index) {
        Token next = statement.get(index + 1);
        return switch (statement.get(index).value()) {
            case "prepare" ->
                next.isName()
                        && (statement.get(index + 2).isWord("as")
                                || statement.get(index + 2).isSymbol("("));
            case "deallocate" -> next.isName();
            case "load" -> next.kind() == Token.Kind.STRING;
            case "checkpoint" -> next.isSymbol(";");
            case "analyze", "analyse" -> startsTableList(statement, next.isWord("verbose") ? index + 2 : index + 1);
            case "copy" -> copiesOutsideDatabase(statement, index);
            default -> false;
        };
    }

    /** Matches an option list, or an optional table name followed by a column list, a comma or a terminator. */
    private static boolean startsTableList(TokenizedStatement statement, int index) {
        int next = statement.get(index).isName() ? statement.findNameEnd(index) + 1 : index;
        // Dynamic SQL may have a placeholder for the table.
        return statement.isTerminator(next)
                || statement.get(next).isSymbol("(")
                || statement.get(next).isSymbol(",")
                || statement.get(next).isSymbol("%");
    }

    private static boolean copiesOutsideDatabase(TokenizedStatement statement, int copyIndex) {
        int index = copyIndex + 1;
        while (!statement.isTerminator(index) && !statement.isKeyword(index, COPY_DIRECTIONS)) {
            index = statement.findNextSibling(index);
        }
        // Dynamic SQL may append the file name, or have a placeholder for it.
        return statement.get(index + 1).isWord("program")
                || (statement.get(index).isWord("to")
                        && !statement.get(index + 1).isName());
    }
}
