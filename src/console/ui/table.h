/* Entries of a list, laid out in as many columns as there is room for. */
#pragma once

#include "console/ui/list.h"
#include "console/ui/paint.h"

/* Passed on to the callbacks, and never looked into. */
struct console;

/* What a key or a click does. */
typedef void console_action(struct console *console, int64_t argument);

/* A part of the screen that can be clicked. */
struct hotspot {
    struct pen span;
    console_action *act;
    int64_t argument;
};

struct hotspots {
    ARRAY(struct hotspot) list;
};

enum {
    /* As a column's width: the table's name_width. */
    FITTED_TO_NAMES = -1,
};

struct column {
    const char *title;
    int width;  /* the least; 0 for the table's fitted_width */
    int widest; /* that it grows to, if that is more */
    int tier;   /* where room is short, the highest tiers are left out */
    bool right; /* how its title is aligned */
    void (*draw)(struct console *console, struct pen *pen, const void *item);
    int64_t (*rank)(const void *item); /* NULL unless it can be sorted by */
    unsigned only;                     /* if not 0, just for tables of these kinds */
};

/* Defines draw_NAME, for a column that shows a count from items of that type. */
#define COUNT_COLUMN(name, type, field, role)                                                      \
    static void draw_##name(struct console *console, struct pen *pen, const void *item)            \
    {                                                                                              \
        (void)console;                                                                             \
        draw_count(pen, role, ((const type *)item)->field);                                        \
    }

/* Defines rank_NAME too. */
#define RANKED_COLUMN(name, type, field, role)                                                     \
    COUNT_COLUMN(name, type, field, role)                                                          \
    static int64_t rank_##name(const void *item)                                                   \
    {                                                                                              \
        return ((const type *)item)->field;                                                        \
    }

struct table_layout {
    const struct column *columns; /* ends with a NULL title */
    unsigned kind;
    int fitted_width, name_width;
    size_t idle_count;   /* of the last entries, which need no attention when out of sight */
    size_t first, count; /* the entries that it shows */
    size_t *top;         /* how far it is scrolled, which it changes to keep the cursor in sight */
};

/* Whose table it is. */
struct table_owner {
    struct console *console;
    const struct list *list;
    size_t sort; /* 1 + the index of the column that it is sorted by, or 0 */
    struct hotspots *hotspots;
    console_action *select;  /* takes an entry's index */
    console_action *sort_by; /* takes a value for `sort` */
};

/* Whether a table of that width has room for the column. */
bool table_shows(const struct table_layout *table, int width, const char *title);
/* The fewest lines that show the titles, each entry that is not idle, and a count of the rest. */
int table_folded_height(size_t count, size_t idle_count);
/* Takes a line for the titles and one for each entry, as far as the area goes. Gives the latter. */
size_t table_draw(const struct table_owner *owner, const struct table_layout *table,
                  struct area *area);
