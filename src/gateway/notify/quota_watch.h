/* Finds the projects that have used over 80% of a quota for five minutes. Reads no clock. */
#pragma once

#include "base/map.h"
#include "call/limits.h"

/* Start it as {0}. */
struct quota_watch {
    struct map gauges;
};

struct quota_strain {
    struct target project;
    enum quota quota;
    struct rate limit;
    int64_t percent;
};

/* Counts an attempt against those of its quotas that are the project's. */
void quota_watch_count(struct quota_watch *watch, const char *project, quota_set quotas);
/* Run it every second or sooner. A quota is visited until its use has fallen to 70%. */
void quota_watch_survey(struct quota_watch *watch, const struct limits *limits, int64_t now_ms,
                        void (*visit)(void *context, const struct quota_strain *strain),
                        void *context);
void quota_watch_release(struct quota_watch *watch);
