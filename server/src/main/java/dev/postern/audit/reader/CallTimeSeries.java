package dev.postern.audit.reader;

import java.time.Duration;
import java.time.Instant;
import java.util.NavigableMap;
import java.util.TreeMap;

/** Call counts by time bucket. The bucket size grows with the time range. */
final class CallTimeSeries {
    private static final int MAX_BUCKETS = 72;

    /** Each size is a multiple of the previous one, so that buckets can be merged. */
    enum BucketSize {
        MINUTE(1, "minute"),
        TEN_MINUTES(10, "10 minutes"),
        HOUR(60, "hour"),
        SIX_HOURS(360, "6 hours"),
        DAY(1440, "day");

        final long seconds;
        final String label;

        BucketSize(int minutes, String label) {
            this.seconds = Duration.ofMinutes(minutes).toSeconds();
            this.label = label;
        }
    }

    /** Non-empty buckets, by start time. */
    NavigableMap<Instant, CallCounts> buckets = new TreeMap<>();

    BucketSize bucketSize = BucketSize.MINUTE;

    void add(Instant time, CallCounts counts) {
        addToBucket(time, counts);
        for (BucketSize largerSize : BucketSize.values()) {
            if (largerSize.seconds > bucketSize.seconds && countBuckets() > MAX_BUCKETS) {
                resizeBuckets(largerSize);
            }
        }
    }

    void addDay(Instant day, CallCounts counts) {
        if (bucketSize != BucketSize.DAY) {
            resizeBuckets(BucketSize.DAY);
        }
        addToBucket(day, counts);
    }

    /** The number of buckets from the first call to the last, including empty ones. */
    long countBuckets() {
        return buckets.isEmpty() ? 0 : indexOf(buckets.lastKey()) + 1;
    }

    long indexOf(Instant bucketStart) {
        return (bucketStart.getEpochSecond() - buckets.firstKey().getEpochSecond()) / bucketSize.seconds;
    }

    String formatLabel(Instant bucketStart) {
        return ReportFormat.formatTime(bucketStart).substring(0, bucketSize == BucketSize.DAY ? 10 : 16);
    }

    private void resizeBuckets(BucketSize largerSize) {
        NavigableMap<Instant, CallCounts> oldBuckets = buckets;
        buckets = new TreeMap<>();
        bucketSize = largerSize;
        oldBuckets.forEach(this::addToBucket);
    }

    private void addToBucket(Instant time, CallCounts counts) {
        Instant bucketStart =
                Instant.ofEpochSecond(Math.floorDiv(time.getEpochSecond(), bucketSize.seconds) * bucketSize.seconds);
        buckets.computeIfAbsent(bucketStart, _ -> new CallCounts()).add(counts);
    }
}
