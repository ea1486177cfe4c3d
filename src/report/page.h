/* The page that a report's sections write on, and what they all know. They run in a transaction. */
#pragma once

#include "whatif/whatif.h"

#include <stdio.h>

enum {
    PAGE_MAX_ROWS = 20,
};

struct report_page {
    FILE *out;
    struct model *model;
    const struct incident *incident;   /* with no id if it is all the failures of a range */
    const struct incidents *incidents; /* all in the record if it is of a range; else NULL */
    const char *db_path;               /* for commands to name; NULL if they find it themselves */
    struct span span;
    const struct config *then;       /* at the incident's start */
    const struct impacts *hit;       /* its spaces, else its projects, else "all" */
    struct whatif_question question; /* with the settings of the time */
    struct whatif unchanged;         /* the answer to that */
};

/* "14:05:30" */
struct phrase page_time(int64_t at_ms);
/* "2026-03-01 14:05:30" */
struct phrase page_date_and_time(int64_t at_ms);

/* Its spaces, else its projects. Empty if it has neither. */
const struct impacts *page_places_hit(const struct incident *incident);
bool page_covers(const struct report_page *page, const struct incident *incident);

/* " --NAME VALUE" as a shell takes it, with `stand_in` for a value that no quoting makes safe. */
void page_write_flag(const struct report_page *page, const char *name, const char *value,
                     const char *stand_in);
/* " --db FILE", if commands need that. */
void page_write_db_flag(const struct report_page *page);
/* Markdown of our own. Each `chatquota ...` in it gets that flag. */
void page_write_prose(const struct report_page *page, const char *prose);
void page_write_heading(const struct report_page *page, const char *title);
/* No markup, link, HTML, table cell or new line can come of it. */
void page_write_text(const struct report_page *page, const char *text);
/* Its label and its name, as text. */
void page_write_target(const struct report_page *page, const struct target *target);
/* The worst hit, and how many more there are. There must be one. */
void page_write_places(const struct report_page *page, const struct impacts *hit);
