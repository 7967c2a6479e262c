package dev.postern.bench.speed;

import java.util.ArrayList;
import java.util.List;

/** The samples of one metric. */
final class Samples {
    private final List<Double> values = new ArrayList<>();

    void add(double value) {
        values.add(value);
    }

    void addAll(Samples other) {
        values.addAll(other.values);
    }

    int getCount() {
        return values.size();
    }

    double computeMean() {
        return values.stream().mapToDouble(value -> value).average().orElseThrow();
    }

    double computeMedian() {
        return computePercentile(50);
    }

    /** Uses the nearest-rank method. */
    double computePercentile(int percent) {
        values.sort(null);
        return values.get(Math.ceilDiv(values.size() * percent, 100) - 1);
    }
}
