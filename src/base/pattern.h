/* An operator's POSIX extended regular expression. */
#pragma once

#include "base/error.h"

struct pattern;

/* NULL, with the cause, if it is wrong or would take too long to try. */
struct pattern *pattern_new(const char *text, struct error *error);
void pattern_free(struct pattern *pattern);
bool pattern_matches(const struct pattern *pattern, const char *text);
