package dev.postern.tool;

import dev.postern.util.json.JsonObject;
import dev.postern.util.json.JsonTruncation;
import dev.postern.util.json.JsonWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Paginates one or more lists so that the response does not exceed {@code PG_MAX_RESULT_BYTES}. The {@code offset}
 * argument is an index into the concatenation of all lists.
 */
public final class Paginator {
    public static final ToolParameter OFFSET =
            ToolParameter.optional("offset", ToolParameter.Type.INTEGER, "nextOffset of prior page");

    private static final int TRAILER_BYTES = ",'truncated':true,'remaining':9999999,'nextOffset':9999999".length();

    /** Limits one text to a fraction of the page, so that an item with several long texts fits. */
    private static final int TEXT_LIMIT_DIVISOR = 8;

    private static final int MIN_TEXT_BYTES = 40;

    private final JsonObject response;
    private final int maxResultBytes;
    private final int offset;
    private int remainingBytes;
    private int totalItemCount;
    private int pageItemCount;
    private boolean isFull;

    /** @param header the fields that every page has */
    public Paginator(CallContext context, JsonObject header) {
        this.response = header;
        this.maxResultBytes = context.getMaxResultBytes();
        this.offset = context.arguments()
                .findInteger(OFFSET.name(), 0, Integer.MAX_VALUE)
                .orElse(0);
        this.remainingBytes = maxResultBytes - JsonWriter.measureBytes(header) - TRAILER_BYTES;
    }

    /** Adds {@code key} even if none of {@code items} is on this page. */
    public <T> Paginator addList(String key, List<T> items, Function<T, Object> renderer) {
        return addList(key, items, renderer, Integer.MAX_VALUE);
    }

    public <T> Paginator addList(String key, List<T> items, Function<T, Object> renderer, int maxItems) {
        response.put(key, takeItems(key, items, renderer, item -> item, maxItems));
        return this;
    }

    public <T> Paginator addListIfNotEmpty(String key, List<T> items, Function<T, Object> renderer) {
        return addListIfNotEmpty(key, items, renderer, Integer.MAX_VALUE);
    }

    /** @param maxItems the maximum number of {@code items} on one page */
    public <T> Paginator addListIfNotEmpty(String key, List<T> items, Function<T, Object> renderer, int maxItems) {
        response.putIfPresent(key, takeItems(key, items, renderer, item -> item, maxItems));
        return this;
    }

    /** Adds a text that may span several pages. */
    public Paginator addText(String key, @Nullable String text) {
        var chunks = new ArrayList<String>();
        for (int start = 0;
                text != null && start < text.length();
                start += chunks.getLast().length()) {
            chunks.add(JsonTruncation.slicePrefix(text, start, computeMaxTextBytes(maxResultBytes)));
        }
        List<String> pageChunks = takeItems(key, chunks, chunk -> chunk, chunk -> chunk, Integer.MAX_VALUE);
        response.putIfPresent(key, pageChunks.isEmpty() ? null : String.join("", pageChunks));
        return this;
    }

    /**
     * Renders the {@code items} on this page. A page's first item is always included, so that pagination terminates.
     */
    public <T, R> List<R> takeItems(
            String key, List<T> items, Function<T, R> renderer, Function<R, Object> toJson, int maxItems) {
        var pageItems = new ArrayList<R>();
        int keyBytes = key.length() + ",'':[]".length();
        for (int i = Math.max(0, offset - totalItemCount); i < items.size() && !isFull; i++) {
            R item = renderer.apply(items.get(i));
            int itemBytes = JsonWriter.measureBytes(toJson.apply(item)) + 1 + (pageItems.isEmpty() ? keyBytes : 0);
            isFull = pageItems.size() == maxItems || (itemBytes > remainingBytes && pageItemCount > 0);
            if (!isFull) {
                pageItems.add(item);
                remainingBytes -= itemBytes;
                pageItemCount++;
            }
        }
        totalItemCount += items.size();
        return pageItems;
    }

    public boolean isFirstPage() {
        return offset == 0;
    }

    /** Null on the last page. */
    public @Nullable Integer getNextOffset() {
        return isFull ? offset + pageItemCount : null;
    }

    public ToolResult.Success toResult() {
        if (isFull) {
            response.put("truncated", true)
                    .put("remaining", totalItemCount - offset - pageItemCount)
                    .put("nextOffset", Objects.requireNonNull(getNextOffset()));
        }
        return ToolResult.Success.of(response);
    }

    /** The maximum size in bytes of one comment or expression. */
    public static int computeMaxTextBytes(int maxResultBytes) {
        return Math.max(MIN_TEXT_BYTES, maxResultBytes / TEXT_LIMIT_DIVISOR);
    }
}
