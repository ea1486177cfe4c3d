/* Reading the Chat calls out of a log: CSV, JSON, or an nginx or Apache access log. */
#pragma once

#include "import/log_entry.h"
#include "import/log_source.h"

/* What a log turned out to hold. */
struct log_summary {
    const char *format;
    int64_t calls;
    int64_t not_chat;   /* lines or entries that are something else */
    int64_t unreadable; /* Chat calls that had to be left out */
    struct error first_unreadable;
    bool took_as_local; /* some times had no zone */
};

struct log_listener {
    void (*call)(void *context, const struct logged_call *call, const struct log_entry *entry);
    void (*progress)(void *context, double share);
    void *context;
};

/* Fails for a log that is damaged, is ambiguous or has no Chat call. The error names the file. */
bool log_read(const char *path, enum date_order order, const struct log_listener *listener,
              struct log_summary *summary, struct error *error);
