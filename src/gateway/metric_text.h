/* Prometheus's text format. Every name gets the prefix "chatquota_". */
#pragma once

#include <event2/buffer.h>
#include <inttypes.h>

static inline void metric_begin(struct evbuffer *text, const char *name, const char *type,
                                const char *help)
{
    evbuffer_add_printf(text, "# HELP chatquota_%s %s\n# TYPE chatquota_%s %s\n", name, help, name,
                        type);
}

/* A whole metric of one series. */
static inline void metric_integer(struct evbuffer *text, const char *name, const char *type,
                                  const char *help, int64_t value)
{
    metric_begin(text, name, type, help);
    evbuffer_add_printf(text, "chatquota_%s %" PRId64 "\n", name, value);
}
