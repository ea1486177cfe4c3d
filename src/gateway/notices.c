#include "gateway/notices.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/log.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

static const struct {
    const char *plural;
    enum log_level level;
    int64_t max_per_minute;
} kinds[NOTICE_KIND_COUNT] = {
    [NOTICE_OPERATOR] = {"controls and orders", LOG_LEVEL_INFO, 100},
    [NOTICE_BACKOFF] = {"backoffs", LOG_LEVEL_WARNING, 5},
    [NOTICE_DEAD] = {"dead calls", LOG_LEVEL_WARNING, 5},
    [NOTICE_FAILED] = {"failed calls", LOG_LEVEL_WARNING, 5},
    [NOTICE_TURNED_AWAY] = {"callers turned away", LOG_LEVEL_WARNING, 5},
    [NOTICE_REVOKED] = {"tokens that look revoked", LOG_LEVEL_ERROR, 20},
    [NOTICE_FAULT] = {"unreadable calls", LOG_LEVEL_ERROR, 5},
    [NOTICE_LATE] = {"late spaces", LOG_LEVEL_WARNING, 20},
    [NOTICE_RECOVERED] = {"recovered spaces", LOG_LEVEL_INFO, 20},
    [NOTICE_PATTERN] = {"messages on which urgent_match gave up", LOG_LEVEL_WARNING, 5},
};

void notice(struct notices *notices, enum notice_kind kind, const char *format, ...)
{
    if (notices->silent || ++notices->counts[kind] > kinds[kind].max_per_minute)
        return;
    char line[sizeof(struct error)];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    log_line(kinds[kind].level, "%s", line);
}

void notices_sum_up(struct notices *notices, int64_t now_ms)
{
    if (now_ms - notices->since_ms < MS_PER_MINUTE)
        return;
    notices->since_ms = now_ms;
    for (enum notice_kind kind = 0; kind < NOTICE_KIND_COUNT; kind++) {
        const int64_t left_out = notices->counts[kind] - kinds[kind].max_per_minute;
        if (left_out > 0)
            log_line(kinds[kind].level, "%" PRId64 " more %s in the last minute were not logged",
                     left_out, kinds[kind].plural);
        notices->counts[kind] = 0;
    }
}

struct title notice_title(const struct config *config, const struct target *target)
{
    const char *label = config_label(config, target);
    struct title title;
    snprintf(title.text, sizeof title.text, label ? "%s (%.90s)" : "%s", target->name, label);
    return title;
}
