/*
 * Preloaded by disk.py. Each sync waits for as long as the file named by SYNC_STALL exists, and
 * each of SQLite's reads for as long as the file named by READ_STALL does.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    POLL_US = 2000,
    SLOW_OPEN_US = 50000,
};

static int sync_when_allowed(long call, int fd)
{
    const char *stall = getenv("SYNC_STALL");
    const int marker = stall ? open(stall, O_WRONLY | O_APPEND | O_CLOEXEC) : -1;
    if (marker >= 0) {
        (void)!write(marker, ".", 1); /* tells the test that a sync waits */
        close(marker);
        while (access(stall, F_OK) == 0)
            usleep(POLL_US);
    }
    return (int)syscall(call, fd);
}

int fsync(int fd)
{
    return sync_when_allowed(SYS_fsync, fd);
}

int fdatasync(int fildes)
{
    return sync_when_allowed(SYS_fdatasync, fildes);
}

/* A stalled disk is slow to make a file too. */
FILE *fopen(const char *filename, const char *modes)
{
    const char *stall = getenv("SYNC_STALL");
    if (stall && *modes == 'a' && access(stall, F_OK) == 0)
        usleep(SLOW_OPEN_US);
    FILE *(*next)(const char *, const char *) = dlsym(RTLD_NEXT, "fopen");
    return next(filename, modes);
}

ssize_t pread64(int fd, void *buf, size_t nbytes, off64_t offset)
{
    const char *stall = getenv("READ_STALL");
    while (stall && access(stall, F_OK) == 0)
        usleep(POLL_US);
    return syscall(SYS_pread64, fd, buf, nbytes, offset);
}
