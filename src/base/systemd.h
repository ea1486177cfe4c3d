/* What systemd gives a service and expects of it. Built without libsystemd, it does nothing. */
#pragma once

#include <stdint.h>

enum {
    SYSTEMD_FIRST_SOCKET = 3,
};

/* How many sockets were passed, numbered from SYSTEMD_FIRST_SOCKET. Only the first call has any. */
int32_t systemd_take_sockets(void);
/* Such as "READY=1". */
void systemd_notify(const char *state);
/* How often "WATCHDOG=1" is expected; 0 for never. */
int64_t systemd_watchdog_us(void);
