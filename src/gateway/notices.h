/* The gateway's log. A storm gets a few lines of each kind a minute, and a count of the rest. */
#pragma once

#include "config/config.h"

enum notice_kind {
    NOTICE_OPERATOR,
    NOTICE_BACKOFF,
    NOTICE_DEAD,
    NOTICE_FAILED,
    NOTICE_TURNED_AWAY,
    NOTICE_REVOKED,
    NOTICE_FAULT,
    NOTICE_LATE,
    NOTICE_RECOVERED,
    NOTICE_PATTERN,
    NOTICE_KIND_COUNT,
};

/* Start it as {0}. */
struct notices {
    bool silent;
    int64_t counts[NOTICE_KIND_COUNT]; /* since `since_ms` */
    int64_t since_ms;
};

void notice(struct notices *notices, enum notice_kind kind, const char *format, ...)
    __attribute__((format(printf, 3, 4)));
/* Once a minute, says how many lines were left out and begins to count again. */
void notices_sum_up(struct notices *notices, int64_t now_ms);

struct title {
    char text[TARGET_SIZE + 100];
};

/* "spaces/AAAA (ops-alerts)", or with no label the name alone. */
struct title notice_title(const struct config *config, const struct target *target);
