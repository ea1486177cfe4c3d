/* Durations, rates, sizes and counts as operators spell them. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdint.h>

/* At most `count` in any `window_ms`. A fraction changes the window: 0.5/s is 1 in 2 s. */
struct rate {
    int64_t count;
    int64_t window_ms;
};

/* A fixed rate or, if `percent` is not 0, that share of each quota. */
struct throttle {
    struct rate rate;
    double percent;
};

bool duration_parse(const char *text, int64_t *duration_ms, struct error *error);
bool rate_parse(const char *text, struct rate *rate, struct error *error);
bool throttle_parse(const char *text, struct throttle *throttle, struct error *error);
bool size_parse(const char *text, int64_t *size_bytes, struct error *error);
bool count_parse(const char *text, int64_t *count, struct error *error);

/* Exact, and readable by duration_parse: "1h30m", "1s500ms". */
struct phrase duration_exact(int64_t duration_ms);
/* For reading at a glance: "3.1s", "33s", "5m30s", "3h12m". */
struct phrase duration_brief(int64_t duration_ms);
/* "512 B", "15.2 MiB" */
struct phrase size_brief(int64_t size_bytes);
struct phrase rate_format(struct rate rate);
/* "1 call", "2 calls" */
struct phrase count_of(int64_t count, const char *noun);

double rate_per_s(struct rate rate);
