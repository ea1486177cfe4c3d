#include "base/systemd.h"

#ifdef HAVE_LIBSYSTEMD

#include <systemd/sd-daemon.h>

_Static_assert(SYSTEMD_FIRST_SOCKET == SD_LISTEN_FDS_START, "the protocol fixes it");

int32_t systemd_take_sockets(void)
{
    const int count = sd_listen_fds(1);
    return count > 0 ? count : 0;
}

void systemd_notify(const char *state)
{
    sd_notify(0, state);
}

int64_t systemd_watchdog_us(void)
{
    uint64_t interval_us;
    return sd_watchdog_enabled(0, &interval_us) > 0 ? (int64_t)interval_us : 0;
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
