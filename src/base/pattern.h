/* An operator's regular expression, in PCRE2's syntax, with limits on what a search may cost. */
#pragma once

#include "base/error.h"

#include <stddef.h>
#include <stdint.h>

struct pattern;

/*
 * NULL, with the cause, if the expression is wrong or too large. `.` matches a line end too, and
 * `^` and `$` match only at the ends of the text.
 */
struct pattern *pattern_new(const char *text, struct error *error);
void pattern_free(struct pattern *pattern);
/* Counts the named groups from 0, and gives NULL after the last. */
const char *pattern_group_name(const struct pattern *pattern, size_t index);

/* One allowance of processor time, which all the texts of a message share. */
struct pattern_search {
    const struct pattern *pattern;
    int64_t left_us;
    bool gave_up; /* a limit was reached, so a match may have been missed */
};

struct pattern_search pattern_search_begin(const struct pattern *pattern);
/* False also when a limit is reached, which sets `gave_up`. */
bool pattern_search_matches(struct pattern_search *search, const char *text);

typedef void group_visitor(void *context, const char *name, const char *text, size_t length);
/* The same, and visits each named group that took part in the match. */
bool pattern_search_groups(struct pattern_search *search, const char *text, group_visitor *visit,
                           void *context);
