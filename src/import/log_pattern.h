/* --pattern: the operator's own word on where a line has its fields. */
#pragma once

#include "base/pattern.h"
#include "import/log_entry.h"

enum line_match {
    LINE_MATCHED,
    LINE_UNMATCHED,
    LINE_TOO_COSTLY, /* the search reached a limit */
};

/* NULL if the expression is wrong, lacks a group that is needed, or names an unknown one. */
struct pattern *log_pattern_new(const char *text, struct error *error);
/* Adds each group's text to the entry, under the group's name. */
enum line_match log_pattern_gather(const struct pattern *pattern, struct log_entry *entry,
                                   const char *line);
