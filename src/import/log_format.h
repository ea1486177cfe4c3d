/* What the readers of the three formats share. */
#pragma once

#include "import/log.h"

struct log_reading {
    struct log_source *source;
    struct log_clock clock;
    const struct log_listener *listener;
    struct log_summary *summary;
    int64_t entries;
};

struct log_format {
    const char *name;
    /* Whether the log proper starts at this line, which has no line break. */
    bool (*starts_at)(const char *line);
    /* Reads from that line to the end. */
    bool (*read)(struct log_reading *reading, struct error *error);
};

extern const struct log_format log_format_json, log_format_access, log_format_csv;

/* Counts the entry, and passes it on if it is a call. Gives false if reading must stop. */
bool log_take(struct log_reading *reading, const struct log_entry *entry, struct error *error);
/* Counts a line that has no entry, unless it is blank, and moves past it. */
void log_skip_line(struct log_reading *reading);
/* The next line as a new string, with no line break; NULL at the end. It does not move past it. */
char *log_copy_line(struct log_reading *reading, size_t *size);
