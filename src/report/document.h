/* What a report says, with no markup. Markdown and HTML are both printed from it. */
#pragma once

#include "base/mem.h"
#include "base/text.h"
#include "call/place.h"

#include <stdbool.h>
#include <stdint.h>

enum {
    CHART_MAX_BARS = 400,
};

struct report_bar {
    int64_t offered, attempts, http_429;
    int64_t waiting; /* at its end */
};

/* The traffic of the places that were hit, as a bar for each stretch of time. */
struct report_chart {
    int64_t from_ms, step_ms;
    size_t count;
    const char *places; /* "the spaces that were hit" */
    bool of_backlog;    /* the calls that waited tell more than the attempts */
    bool knows_backlog;
    struct report_bar bars[CHART_MAX_BARS];

    /* A limit belongs to one place, so the worst hit has bars of its own. */
    struct target worst_target;
    char worst_title[3 * TARGET_SIZE]; /* not yet made inert */
    struct report_bar worst[CHART_MAX_BARS];
    double limit_per_min[CHART_MAX_BARS]; /* 0 for none */
};

enum block_kind {
    BLOCK_TITLE,
    BLOCK_SUMMARY,
    BLOCK_HEADING,
    BLOCK_SUBHEADING,
    BLOCK_PARAGRAPH,
    BLOCK_WARNING,
    BLOCK_ITEM,
    BLOCK_ACTION, /* an item that charts mark */
    BLOCK_COMMAND,
    BLOCK_TABLE,
    BLOCK_CHART,
    BLOCK_KIND_COUNT,
};

struct block_piece {
    char *text; /* inert; code has no backtick */
    bool is_code;
};

struct block {
    enum block_kind kind;
    ARRAY(struct block_piece) pieces; /* of a table: its cells, row by row, the titles first */
    size_t columns;                   /* of a table */
    int64_t at_ms;                    /* of an action */
    struct target target;             /* likewise */
    struct report_chart *chart;       /* which the block owns */
};

/* Start it as {0}. The first block is the title. */
struct document {
    ARRAY(struct block *) blocks;
};

/* A block can be written to for as long as the document lasts. */
struct block *document_add(struct document *document, enum block_kind kind);
/* `titles` ends with NULL. */
struct block *document_add_table(struct document *document, const char *const *titles);
void document_release(struct document *document);

/* Our own words, in which backticks enclose code. Returns the block. */
struct block *block_say(struct block *block, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
/* Anyone's text. */
void block_text(struct block *block, const char *text);
void block_code(struct block *block, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Cells go left to right, then on to the next row. */
void block_cell(struct block *table, const char *format, ...) __attribute__((format(printf, 2, 3)));
void block_count(struct block *table, int64_t count);
/* A last row that counts the rows left out. */
void block_more_rows(struct block *table, size_t count);
/* False if the column has nothing but zeros and unknowns, so that printers leave it out. */
bool block_column_tells(const struct block *table, size_t column);

/* Of a quiet stretch, only the bars next to traffic are worth showing. */
bool report_bar_is_shown(const struct report_chart *chart, size_t i);
/* "14:05:30" */
struct phrase report_time(int64_t at_ms);
/* "2026-03-01 14:05:30" */
struct phrase report_date_and_time(int64_t at_ms);
