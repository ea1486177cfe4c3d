#include "store/db/files.h"

#include "base/clock.h"
#include "base/mem.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum file_kind {
    FILE_DATABASE,
    FILE_WAL,
    FILE_SHM,
    FILE_KIND_COUNT,
};

/* The bytes of the database that are locked. SQLite uses neither. */
enum locked_byte {
    BYTE_LOCK,
    BYTE_CLAIM,
};

struct known_file {
    char *path;
    dev_t device;
    ino_t inode; /* 0 if there was no such file */
};

/*
 * The kernel drops the lock when its holder dies. `database_fd` outlasts the connection, because
 * closing any descriptor of the database releases the locks that SQLite has in this process.
 */
struct files {
    struct known_file known[FILE_KIND_COUNT];
    char *directory;
    int database_fd, log_fd; /* -1 until first needed */
    int spare_fd;            /* a file with no name, which holds room on the disk; or -1 */
    bool writable, locked;
};

/* SQLite would discard such a log, with all that was committed since the last checkpoint. */
static bool files_have_orphaned_log(const char *path)
{
    char *log = mem_format("%s-wal", path);
    struct stat file;
    const bool orphaned = access(path, F_OK) != 0 && stat(log, &file) == 0 && file.st_size > 0;
    free(log);
    return orphaned;
}

bool files_make_private(const char *path, struct error *error)
{
    if (files_have_orphaned_log(path))
        return FAIL(error,
                    "%s is missing, but its -wal file is there and may hold calls; put the "
                    "database back, or "
                    "move the -wal and -shm files along with it, or delete them to start afresh",
                    path);
    char *directory = mem_text(path);
    for (char *slash = strchr(directory + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(directory, 0700); /* if this fails, so does the open, with the cause */
        *slash = '/';
    }
    free(directory);

    const int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
    if (fd < 0 && errno != EEXIST)
        return FAIL(error, "cannot create %s: %s", path, strerror(errno));
    if (fd >= 0)
        close(fd);
    /* SQLite takes a file of one byte for an empty one, and would overwrite it. */
    struct stat file;
    return stat(path, &file) != 0 || file.st_size != 1 ||
           FAIL(error, "%s is not a chatquota database; name another with --db", path);
}

struct files *files_new(const char *database, bool writable)
{
    static const char *const suffixes[FILE_KIND_COUNT] = {"", "-wal", "-shm"};
    struct files *files = mem_zeroed(sizeof *files);
    for (enum file_kind kind = 0; kind < FILE_KIND_COUNT; kind++)
        files->known[kind].path = mem_format("%s%s", database, *database ? suffixes[kind] : "");
    char *scratch = mem_text(database);
    files->directory = mem_text(*database ? dirname(scratch) : "");
    free(scratch);
    files->writable = writable;
    files->database_fd = files->log_fd = files->spare_fd = -1;
    return files;
}

static void files_close(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

void files_free(struct files *files)
{
    if (!files)
        return;
    files_close(&files->database_fd);
    files_close(&files->log_fd);
    files_close(&files->spare_fd);
    for (enum file_kind kind = 0; kind < FILE_KIND_COUNT; kind++)
        free(files->known[kind].path);
    free(files->directory);
    free(files);
}

static void files_note(struct known_file *known)
{
    struct stat file;
    const bool found = stat(known->path, &file) == 0;
    known->device = found ? file.st_dev : 0;
    known->inode = found ? file.st_ino : 0;
}

static bool files_is_lost(const struct known_file *known)
{
    struct stat file;
    if (!known->inode)
        return false;
    if (stat(known->path, &file) != 0)
        return errno == ENOENT || errno == ENOTDIR;
    return file.st_dev != known->device || file.st_ino != known->inode;
}

/* Gives the file the database's mode and owner, as far as this user may. */
static void files_share(int fd, const struct stat *database)
{
    if (fchmod(fd, database->st_mode & 0666) == 0)
        (void)!fchown(fd, database->st_uid, database->st_gid);
}

static int files_database_fd(struct files *files)
{
    if (files->database_fd < 0)
        files->database_fd = open(files->known[FILE_DATABASE].path,
                                  (files->writable ? O_RDWR : O_RDONLY) | O_CLOEXEC);
    return files->database_fd;
}

static bool files_lock_database(struct files *files, enum locked_byte byte, short type)
{
    struct flock lock = {.l_type = type, .l_start = byte, .l_len = 1};
    return fcntl(files_database_fd(files), F_OFD_SETLK, &lock) == 0;
}

bool files_try_lock(struct files *files)
{
    files->locked = files_lock_database(files, BYTE_LOCK, F_WRLCK);
    return files->locked;
}

void files_unlock(struct files *files)
{
    files_lock_database(files, BYTE_LOCK, F_UNLCK);
    files->locked = false;
}

bool files_hold_lock(const struct files *files)
{
    return files->locked;
}

static bool files_is_locked(int fd, enum locked_byte byte)
{
    struct flock lock = {.l_type = F_RDLCK, .l_start = byte, .l_len = 1};
    return fd >= 0 && fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

bool files_locked_by_another(struct files *files)
{
    return files_is_locked(files_database_fd(files), BYTE_LOCK);
}

/* Versions up to 0.2.0 lock DATABASE-lock, and 0.1.0 locks nothing else. */
bool files_used_by_older_gateway(const struct files *files)
{
    char *path = mem_format("%s-lock", files->known[FILE_DATABASE].path);
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);
    /* A writer that cannot tell must not migrate. */
    const bool used = fd < 0 ? errno == EACCES && files->writable : files_is_locked(fd, BYTE_LOCK);
    files_close(&fd);
    free(path);
    return used;
}

bool files_try_claim(struct files *files)
{
    return files_lock_database(files, BYTE_CLAIM, F_WRLCK);
}

bool files_claimed_by_another(struct files *files)
{
    return files_is_locked(files_database_fd(files), BYTE_CLAIM);
}

bool files_exist(const struct files *files, const char *suffix)
{
    char *path = mem_format("%s%s", files->known[FILE_DATABASE].path, suffix);
    const bool found = access(path, F_OK) == 0;
    free(path);
    return found;
}

bool files_directory_is_writable(const struct files *files)
{
    return faccessat(AT_FDCWD, files->directory, W_OK, AT_EACCESS) == 0;
}

int64_t files_room_bytes(const struct files *files, int64_t size_bytes)
{
    int64_t room_bytes = NEVER;
    struct statvfs disk;
    struct stat file;
    struct rlimit limit;
    /* What is so far only in the write-ahead log has yet to take its room in the database. */
    if (statvfs(files->directory, &disk) == 0 && disk.f_blocks &&
        stat(files->known[FILE_DATABASE].path, &file) == 0)
        room_bytes =
            (int64_t)(disk.f_bavail * disk.f_frsize) - max_i64(size_bytes - file.st_size, 0);
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < (rlim_t)NEVER)
        room_bytes = min_i64(room_bytes, (int64_t)limit.rlim_cur - size_bytes);
    return max_i64(room_bytes, 0);
}

void files_hold_room(struct files *files, int64_t size_bytes)
{
    if (files->spare_fd >= 0)
        return;
    files->spare_fd = open(files->directory, O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
    if (files->spare_fd >= 0 && fallocate(files->spare_fd, 0, 0, size_bytes) != 0)
        files_close(&files->spare_fd);
}

void files_release_room(struct files *files)
{
    files_close(&files->spare_fd);
}

/* SQLite goes on writing where the log used to end, which leaves zeros in place of its header. */
bool files_log_was_emptied(struct files *files)
{
    uint32_t magic;
    if (files->log_fd < 0)
        files->log_fd = open(files->known[FILE_WAL].path, O_RDONLY | O_CLOEXEC);
    return pread(files->log_fd, &magic, sizeof magic, 0) == sizeof magic && magic == 0;
}

void files_remember(struct files *files)
{
    for (enum file_kind kind = 0; kind < FILE_KIND_COUNT; kind++)
        files_note(&files->known[kind]);
}

enum files_state files_check(struct files *files)
{
    struct stat file;
    if (files_is_lost(&files->known[FILE_DATABASE]))
        return fstat(files->database_fd, &file) == 0 && file.st_nlink == 0 ? FILES_DATABASE_DELETED
                                                                           : FILES_DATABASE_MOVED;
    if (files_is_lost(&files->known[FILE_WAL]) || files_is_lost(&files->known[FILE_SHM]))
        return FILES_LOG_LOST;
    return FILES_IN_PLACE;
}

static bool files_sync(const char *path, const struct stat *share_like)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd >= 0 && share_like)
        files_share(fd, share_like);
    const bool synced = fd >= 0 && fsync(fd) == 0;
    files_close(&fd);
    return synced;
}

bool files_put_back(struct files *files, const char *copy)
{
    const struct known_file *database = &files->known[FILE_DATABASE];
    struct stat original;
    if (fstat(files->database_fd, &original) != 0 || !files_sync(copy, &original))
        return false;
    /* SQLite would apply the old log to any database at that path. */
    for (enum file_kind kind = FILE_WAL; kind <= FILE_SHM; kind++)
        if (!files_is_lost(&files->known[kind]))
            unlink(files->known[kind].path);
    if (files_is_lost(database) && files_exist(files, ""))
        return false;
    return rename(copy, database->path) == 0 && files_sync(files->directory, NULL);
}
