package dev.postern.audit;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.AccessDeniedException;
import java.nio.file.FileAlreadyExistsException;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.nio.file.attribute.FileAttribute;
import java.nio.file.attribute.PosixFilePermissions;

/**
 * Creates files and directories with owner-only permissions, and calls fsync on directories so that new entries are
 * durable.
 */
public final class AuditFiles {
    /** Windows has no POSIX permissions and no directory fsync. Its files inherit the ACL of the directory. */
    private static final boolean IS_POSIX =
            FileSystems.getDefault().supportedFileAttributeViews().contains("posix");

    private AuditFiles() {}

    static void createDirectory(Path directory) throws IOException {
        Path parent = directory.getParent();
        if (parent != null && !Files.isDirectory(directory)) {
            createDirectory(parent);
            Files.createDirectories(directory, toPermissionAttributes("rwx------"));
            syncDirectory(parent);
        }
    }

    public static void createFile(Path file) throws IOException {
        Files.createFile(file, toPermissionAttributes("rw-------"));
    }

    public static void syncDirectory(Path directory) throws IOException {
        if (IS_POSIX) {
            try (FileChannel channel = FileChannel.open(directory)) {
                channel.force(true);
            }
        }
    }

    /** Formats an error with its cause. The message of some NIO exceptions contains only the path. */
    public static String describeError(Throwable e) {
        return switch (e) {
            case AccessDeniedException _ -> e.getMessage() + ": permission denied";
            case NoSuchFileException _ -> e.getMessage() + ": no such file or directory";
            case FileAlreadyExistsException _ -> e.getMessage() + ": file already exists";
            default -> e.getMessage() == null ? e.toString() : e.getMessage();
        };
    }

    private static FileAttribute<?>[] toPermissionAttributes(String permissions) {
        return IS_POSIX
                ? new FileAttribute<?>[] {
                    PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString(permissions))
                }
                : new FileAttribute<?>[0];
    }
}
