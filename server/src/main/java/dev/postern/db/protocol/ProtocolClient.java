package dev.postern.db.protocol;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.postern.db.value.PgType;
import dev.postern.db.value.QueryResult;
import dev.postern.db.value.ResultColumn;
import dev.postern.db.value.ResultLimit;
import dev.postern.db.value.SqlStatement;
import dev.postern.problem.ErrorCode;
import dev.postern.problem.Notices;
import dev.postern.problem.Problem;
import dev.postern.util.text.TextTruncation;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.reflect.Field;
import java.net.SocketTimeoutException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.PGStream;
import org.postgresql.core.QueryExecutor;
import org.postgresql.core.QueryExecutorBase;

/**
 * PostgreSQL's extended query protocol, on a connection that pgjdbc opened.
 *
 * <p>JDBC statements would split the caller's SQL at semicolons, rewrite {@code ?} and {@code {fn}}, and buffer whole
 * results. This class sends the SQL unmodified, so the server rejects multiple statements, and it skips unneeded
 * messages by their length.
 */
public final class ProtocolClient {
    private static final int MAX_ERROR_FIELD_BYTES = 8192;

    private final PGStream stream;
    private final FrontendMessageWriter messageWriter;
    private final byte[] scratchBuffer = new byte[8192];
    private int pendingSyncCount;
    private boolean inTransaction;
    private boolean hasParsedStatement;
    private int cancelledStatementCount;
    private boolean isClientEncodingUtf8 = true;
    private boolean lastErrorWasNested;

    /**
     * Non-null from a statement that collects notices until its transaction ends or fails, so that the notices of
     * deferred triggers are included.
     */
    private @Nullable Notices notices;

    /** An ErrorResponse with severity FATAL or PANIC, after which the server closes the connection. */
    public static final class FatalErrorException extends IOException {
        private final transient Problem problem;
        private final boolean hasParsedStatement;

        FatalErrorException(Problem problem, boolean hasParsedStatement) {
            super(problem.message());
            this.problem = problem;
            this.hasParsedStatement = hasParsedStatement;
        }

        public Problem getProblem() {
            return problem;
        }

        public boolean hasParsedStatement() {
            return hasParsedStatement;
        }

        /** True if the statement definitely did not run. A fatal error from a pooler does not guarantee that. */
        public boolean isBeforeExecution() {
            return !hasParsedStatement
                    && (problem.code().equals("57P01") || problem.code().equals("57P05"));
        }
    }

    /** @param backgroundExecutor sends a large batch while the caller reads the responses */
    public ProtocolClient(QueryExecutor executor, Executor backgroundExecutor) {
        try {
            Field field = QueryExecutorBase.class.getDeclaredField("pgStream");
            field.setAccessible(true);
            stream = (PGStream) field.get(executor);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("Cannot access QueryExecutorBase.pgStream: unsupported pgjdbc version.", e);
        }
        messageWriter = new FrontendMessageWriter(stream, backgroundExecutor);
    }

    /** Queues Parse, Bind, Describe and Execute for {@code statement}. */
    public void queueStatement(SqlStatement statement) {
        messageWriter.writeParse(statement.sql());
        messageWriter.writeBind(statement.params());
        messageWriter.writeDescribe('P');
        messageWriter.writeExecute();
    }

    /** Like {@link #queueStatement}, for a statement whose column descriptions are not needed. */
    public void queueWithoutDescribe(SqlStatement statement) {
        messageWriter.writeParse(statement.sql());
        messageWriter.writeBind(statement.params());
        messageWriter.writeExecute();
    }

    /** Queues Parse and Describe to get the parameter types of {@code sql}, which is not executed. */
    public void queueParameterDescribe(String sql) {
        messageWriter.writeParse(sql);
        messageWriter.writeDescribe('S');
    }

    public List<Integer> receiveParameterTypes() throws IOException {
        while (true) {
            int messageType = stream.receiveChar();
            int length = stream.receiveInteger4() - 4;
            if (messageType == 't') {
                var oids = new ArrayList<Integer>();
                for (int remainingCount = stream.receiveInteger2(); remainingCount > 0; remainingCount--) {
                    oids.add(stream.receiveInteger4());
                }
                return oids;
            } else if (messageType == 'E') {
                throw readError(length).toException();
            }
            handleOtherMessage(messageType, length);
        }
    }

    /** Ends a group of statements. After an error the server skips the rest of the group. */
    public void queueSync() {
        messageWriter.writeSync();
        pendingSyncCount++;
    }

    /** Sends the queued messages. All responses to the previous batch must have been read. */
    public void flush() throws IOException {
        hasParsedStatement = false;
        messageWriter.flush();
    }

    /**
     * Reads the result of the next statement.
     *
     * @param mayStop whether to return before the end of the result when {@code limit} is reached
     * @throws dev.postern.problem.ProblemException if the server reports an error
     */
    public QueryResult receiveResult(ResultLimit limit, boolean mayStop) throws IOException {
        var rowReader = new RowReader(stream, scratchBuffer, limit);
        var format = RowReader.Format.DATA_ROW;
        if (limit.collectsNotices() && notices == null) {
            notices = new Notices();
        }
        while (true) {
            int messageType = stream.receiveChar();
            int length = stream.receiveInteger4() - 4;
            switch (messageType) {
                case 'T' -> rowReader.setColumns(readColumns(length));
                case 'H' -> {
                    boolean isBinary = stream.receive(length)[0] == 1;
                    format = isBinary ? RowReader.Format.BINARY_COPY : RowReader.Format.TEXT_COPY;
                    rowReader.setColumns(
                            List.of(new ResultColumn("copy", isBinary ? PgType.BYTEA_OID : PgType.TEXT_OID)));
                }
                case 'D', 'd' -> {
                    if (!rowReader.readRow(format, length) && mayStop) {
                        return createResult(rowReader, null, true);
                    }
                }
                case 'C', 'I' -> {
                    String tag = messageType == 'I' ? "" : readCString(ByteBuffer.wrap(stream.receive(length)));
                    return createResult(rowReader, tag, mayStop);
                }
                case 'E' -> throw readError(length).toException();
                default -> handleOtherMessage(messageType, length);
            }
        }
    }

    /** @param endsRead whether the transaction is now rolled back, so that later notices are not the statement's */
    private QueryResult createResult(RowReader rowReader, @Nullable String tag, boolean endsRead) {
        var result =
                new QueryResult(rowReader.getColumns(), rowReader.getRows(), rowReader.getRowCount(), tag, notices);
        if (endsRead) {
            notices = null;
        }
        return result;
    }

    /** Reads through the next ReadyForQuery. Returns the last error before it, such as a commit failure, or null. */
    public @Nullable Problem awaitSync() throws IOException {
        Problem problem = null;
        while (true) {
            int messageType = stream.receiveChar();
            int length = stream.receiveInteger4() - 4;
            if (messageType == 'Z') {
                inTransaction = stream.receiveChar() != 'I';
                if (!inTransaction) {
                    notices = null;
                }
                if (--pendingSyncCount == 0) {
                    messageWriter.awaitSent();
                }
                // Checked only here, because PostgreSQL 13 also reports a change that the same group reverts.
                if (!isClientEncodingUtf8) {
                    throw new IOException("client_encoding must stay UTF8");
                }
                return problem;
            } else if (messageType == 'E') {
                problem = readError(length);
            } else {
                handleOtherMessage(messageType, length);
            }
        }
    }

    /** Reads all outstanding responses. Returns true if none was an error. */
    public boolean drainResponses() throws IOException {
        boolean isErrorFree = true;
        while (pendingSyncCount > 0) {
            isErrorFree &= awaitSync() == null;
        }
        return isErrorFree;
    }

    /** Also true while responses are outstanding, because the transaction status is then unknown. */
    public boolean isInTransaction() {
        return inTransaction || pendingSyncCount > 0;
    }

    /** Whether the last error came from inside a function or a block, which had therefore begun to run. */
    public boolean wasLastErrorNested() {
        return lastErrorWasNested;
    }

    /** Returns the number of statements that were cancelled since the previous call. */
    public int getAndResetCancelledCount() {
        int cancelledCount = cancelledStatementCount;
        cancelledStatementCount = 0;
        return cancelledCount;
    }

    /** Waits 1 ms for messages on an idle connection, and throws if the server has terminated it. */
    public void checkAlive() throws IOException {
        hasParsedStatement = false;
        int timeoutMillis = stream.getNetworkTimeout();
        stream.setNetworkTimeout(1);
        try {
            while (stream.peekChar() >= 0) {
                stream.setNetworkTimeout(timeoutMillis);
                int messageType = stream.receiveChar();
                int length = stream.receiveInteger4() - 4;
                if (messageType == 'E') {
                    throw new FatalErrorException(readError(length), false);
                }
                handleOtherMessage(messageType, length);
                stream.setNetworkTimeout(1);
            }
        } catch (SocketTimeoutException noMessagePending) {
            stream.setNetworkTimeout(timeoutMillis);
        }
    }

    private void handleOtherMessage(int messageType, int length) throws IOException {
        switch (messageType) {
            case '1' -> hasParsedStatement = true;
            case 'S' -> {
                var status = ByteBuffer.wrap(stream.receive(length));
                if (readCString(status).equals("client_encoding")) {
                    isClientEncodingUtf8 = readCString(status).equals("UTF8");
                }
            }
            case 'N' -> {
                if (notices == null) {
                    skipBytes(length);
                } else {
                    collectNotice(notices, length);
                }
            }
            case 'G', 'W', 'Z' ->
                throw new IOException("unexpected message " + (char) messageType + " from the server");
            default -> skipBytes(length);
        }
    }

    private List<ResultColumn> readColumns(int length) throws IOException {
        var message = ByteBuffer.wrap(stream.receive(length));
        int columnCount = message.getShort();
        var columns = new ArrayList<ResultColumn>(columnCount);
        for (int i = 0; i < columnCount; i++) {
            String name = readCString(message);
            columns.add(new ResultColumn(name, message.getInt(message.position() + 6)));
            message.position(message.position() + 18);
        }
        return columns;
    }

    private void collectNotice(Notices targetNotices, int length) throws IOException {
        Map<Character, String> fields = readErrorFields(length);
        var text = new StringBuilder(fields.getOrDefault('M', ""));
        if (fields.containsKey('D')) {
            text.append("\nDETAIL: ").append(fields.get('D'));
        }
        if (fields.containsKey('H')) {
            text.append("\nHINT: ").append(fields.get('H'));
        }
        targetNotices.add(getSeverity(fields), fields.getOrDefault('C', ""), text.toString());
    }

    /** Field V is never localized. A pooler may send only S. */
    private static String getSeverity(Map<Character, String> fields) {
        return fields.getOrDefault('V', fields.getOrDefault('S', ""));
    }

    private Problem readError(int length) throws IOException {
        Map<Character, String> fields = readErrorFields(length);
        String position = fields.get('P');
        Problem problem = Problem.fromServer(
                        fields.getOrDefault('C', "XX000"),
                        fields.getOrDefault('M', ""),
                        fields.get('H'),
                        fields.get('D'),
                        position == null ? null : Integer.valueOf(position))
                .withContext(fields.get('W'))
                .withNotices(notices);
        notices = null;
        String severity = getSeverity(fields);
        if (severity.equals("FATAL") || severity.equals("PANIC")) {
            throw new FatalErrorException(problem, hasParsedStatement);
        }
        lastErrorWasNested = fields.containsKey('W');
        cancelledStatementCount += problem.hasCode(ErrorCode.CANCELLED) ? 1 : 0;
        return problem;
    }

    /** An error can quote a value of any size, so only the start of each field is kept. */
    private Map<Character, String> readErrorFields(int length) throws IOException {
        var fields = new HashMap<Character, String>();
        var field = new ByteArrayOutputStream();
        for (int remainingBytes = length; remainingBytes > 0; remainingBytes -= scratchBuffer.length) {
            int size = Math.min(remainingBytes, scratchBuffer.length);
            stream.receive(scratchBuffer, 0, size);
            for (int start = 0, end = 0; start < size; start = ++end) {
                while (end < size && scratchBuffer[end] != 0) {
                    end++;
                }
                field.write(scratchBuffer, start, Math.min(end - start, MAX_ERROR_FIELD_BYTES - field.size()));
                if (end < size && field.size() > 0) {
                    String text = decodeField(field.toByteArray());
                    fields.put(text.charAt(0), text.substring(1));
                    field.reset();
                }
            }
        }
        return fields;
    }

    private static String decodeField(byte[] field) {
        return field.length < MAX_ERROR_FIELD_BYTES
                ? new String(field, UTF_8)
                : new String(field, 0, TextTruncation.findCharacterBoundary(field, 0, field.length), UTF_8)
                        + TextTruncation.ELLIPSIS;
    }

    private void skipBytes(int length) throws IOException {
        RowReader.skipBytes(stream, scratchBuffer, length);
    }

    private static String readCString(ByteBuffer message) {
        int start = message.position();
        int end = start;
        while (message.get(end) != 0) {
            end++;
        }
        message.position(end + 1);
        return new String(message.array(), message.arrayOffset() + start, end - start, UTF_8);
    }
}
