/* The bytes of a log, gzipped or not, through a window of fixed size. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#include <stdint.h>

enum {
    /* The most that one line or one JSON entry may take. */
    LOG_LONGEST_ENTRY = 1024 * 1024,
};

struct log_source;

/* "-" is standard input. */
struct log_source *log_source_open(const char *path, struct error *error);
/* Gives false if it could not all be read. */
bool log_source_close(struct log_source *source, struct error *error);

/* What comes next: LOG_LONGEST_ENTRY bytes or more, unless the log ends sooner. */
const char *log_source_peek(struct log_source *source, size_t *size);
/* The part of that which is one line, with its line break. Empty at the end. */
const char *log_source_peek_line(struct log_source *source, size_t *size);
void log_source_skip(struct log_source *source, size_t size);
/* To the start of the next line, however far that is. */
void log_source_skip_line(struct log_source *source);

/* Of the next byte, counted from 1. */
int64_t log_source_line_number(const struct log_source *source);
/* From 0 to 1; 0 throughout for a pipe. */
double log_source_progress(const struct log_source *source);
