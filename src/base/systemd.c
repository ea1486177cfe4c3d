#include "base/systemd.h"

#ifdef HAVE_LIBSYSTEMD

#include <dlfcn.h>
#include <stddef.h>
#include <systemd/sd-daemon.h>

_Static_assert(SYSTEMD_FIRST_SOCKET == SD_LISTEN_FDS_START, "the protocol fixes it");

/* Only the gateway needs the library, and linking it would add 2 ms to every command's start.
 * Gives NULL on a machine without it, which has no systemd to talk to. */
static void *find_function(const char *name)
{
    void *library = dlopen("libsystemd.so.0", RTLD_NOW);
    return library ? dlsym(library, name) : NULL;
}

#define FIND(function) (__extension__(__typeof__(&(function))) find_function(#function))

int32_t systemd_take_sockets(void)
{
    int (*const listen_fds)(int) = FIND(sd_listen_fds);
    const int count = listen_fds ? listen_fds(1) : 0;
    return count > 0 ? count : 0;
}

void systemd_notify(const char *state)
{
    int (*const notify)(int, const char *) = FIND(sd_notify);
    if (notify)
        notify(0, state);
}

int64_t systemd_watchdog_us(void)
{
    int (*const watchdog_enabled)(int, uint64_t *) = FIND(sd_watchdog_enabled);
    uint64_t interval_us;
    return watchdog_enabled && watchdog_enabled(0, &interval_us) > 0 ? (int64_t)interval_us : 0;
}

#else

int32_t systemd_take_sockets(void)
{
    return 0;
}

void systemd_notify(const char *state)
{
    (void)state;
}

int64_t systemd_watchdog_us(void)
{
    return 0;
}

#endif
