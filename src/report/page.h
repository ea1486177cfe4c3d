/* The page that a report's sections write on, and what they all know. They run in a transaction. */
#pragma once

#include "model/wording.h"
#include "report/document.h"
#include "whatif/whatif.h"

enum {
    PAGE_MAX_ROWS = 20,
};

struct report_page {
    struct document *document;
    struct model *model;
    const struct incident *incident;   /* with no id if it is all the failures of a range */
    const struct incidents *incidents; /* all in the record if it is of a range; else NULL */
    const char *db_path;               /* for commands to name; NULL if they find it themselves */
    struct span span;
    struct target target;            /* whose calls the report is about */
    const struct config *then;       /* at the incident's start */
    const struct impacts *hit;       /* its spaces, else its projects, else the target */
    struct whatif_question question; /* with the settings of the time */
    struct whatif unchanged;         /* the answer to that */
};

/* duration_brief in words, so that both round alike: "1 minute 32 seconds". */
struct phrase page_plain_duration(int64_t duration_ms);
/* Its spaces, else its projects. Empty if it has neither. */
const struct impacts *page_places_hit(const struct incident *incident);
bool page_covers(const struct report_page *page, const struct incident *incident);

struct block *page_add(const struct report_page *page, enum block_kind kind);
void page_add_heading(const struct report_page *page, const char *title);

/* " --NAME VALUE" as a shell takes it, with `stand_in` for a value that no quoting makes safe. */
void page_write_flag(struct block *block, const char *name, const char *value,
                     const char *stand_in);
/* " --db FILE", if commands need that. */
void page_write_db_flag(const struct report_page *page, struct block *block);
/* As block_say, but each `chatquota ...` gets that flag. */
void page_write_prose(const struct report_page *page, struct block *block, const char *prose);
/* Its label and its name, not yet made inert. */
struct sentence page_title_of(const struct report_page *page, const struct target *target);
void page_write_target(const struct report_page *page, struct block *block,
                       const struct target *target);
/* The worst hit, and how many more there are. There must be one. */
void page_write_places(const struct report_page *page, struct block *block,
                       const struct impacts *hit);
/* "all spaces", or the report's target. */
void page_write_scope(const struct report_page *page, struct block *block);

/* Of the spaces that were hit, if `by_space`; else of the whole target. */
struct figures page_figures(const struct report_page *page, bool by_space,
                            const struct whatif *whatif, enum side side);
/* A paragraph that says which places and times those figures are for. */
void page_write_figures_scope(const struct report_page *page, bool by_space);
