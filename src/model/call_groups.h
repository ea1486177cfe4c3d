/* Waiting and dead calls, counted by their sender or by like text. */
#pragma once

#include "base/map.h"
#include "base/mem.h"

#include <stdbool.h>
#include <stdint.h>

enum grouping {
    GROUP_BY_NONE,
    GROUP_BY_SENDER,
    GROUP_BY_TEXT,
    GROUPING_COUNT,
};

enum {
    /* Texts that agree this far are alike. */
    GROUPED_TEXT_BYTES = 200,
};

struct call_group {
    char *name; /* the sender, or the likeness of the text; may be empty */
    int64_t calls, dead, urgent;
    int64_t first_id, oldest_ms;
    int64_t marked; /* in the console */
};

/* Start it as {0}. */
struct call_groups {
    ARRAY(struct call_group *) list;
    struct map by_name;
};

/* NULL for GROUP_BY_NONE. */
const char *grouping_name(enum grouping grouping);

/* Adds a group of one call to the group of its name. The name is copied. */
struct call_group *call_groups_add(struct call_groups *groups, const struct call_group *one);
/* The largest first. */
void call_groups_sort(struct call_groups *groups);
void call_groups_clear(struct call_groups *groups);
