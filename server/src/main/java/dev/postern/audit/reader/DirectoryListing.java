package dev.postern.audit.reader;

import dev.postern.audit.DirectorySink;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;

/** Lists the files of each chain while servers may be creating new ones. */
final class DirectoryListing {
    private DirectoryListing() {}

    /**
     * Returns the files of each chain, in sequence order.
     *
     * <p>A directory listing can miss a new file but include a newer one, which would be reported as a gap. The first
     * listing therefore fixes the last file of each chain, and a second listing finds all earlier files.
     */
    static Map<String, List<LogFile>> listFilesByChain(Path directory) throws IOException {
        var filesByPath = new HashMap<Path, LogFile>();
        var maxFirstSeqByChain = new HashMap<String, Long>();
        for (Path path : listPaths(directory)) {
            LogFile file = LogFile.readHeader(path);
            filesByPath.put(path, file);
            maxFirstSeqByChain.merge(file.chainId(), file.firstSeq(), Math::max);
        }
        for (Path path : listPaths(directory)) {
            LogFile listedFile = filesByPath.get(path);
            if (listedFile == null || listedFile.chainId().equals(LogFile.NO_CHAIN)) {
                LogFile file = LogFile.readHeader(path);
                if (file.firstSeq() < maxFirstSeqByChain.getOrDefault(file.chainId(), 0L)) {
                    filesByPath.put(path, file);
                }
            }
        }
        var filesByChain = new TreeMap<String, List<LogFile>>();
        filesByPath.values().stream()
                .sorted(Comparator.comparingLong(LogFile::firstSeq).thenComparing(LogFile::path))
                .forEach(file -> filesByChain
                        .computeIfAbsent(file.chainId(), _ -> new ArrayList<>())
                        .add(file));
        return filesByChain;
    }

    private static List<Path> listPaths(Path directory) throws IOException {
        var paths = new ArrayList<Path>();
        String pattern = "*{" + DirectorySink.RECORDS_SUFFIX + "," + DirectorySink.END_SUFFIX + "}";
        try (DirectoryStream<Path> directoryStream = Files.newDirectoryStream(directory, pattern)) {
            directoryStream.forEach(paths::add);
        }
        return paths;
    }
}
