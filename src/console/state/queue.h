/* What the Queue view holds, and the keys that change which calls it shows or has marked. */
#pragma once

#include "console/state/state.h"
#include "model/backlog.h"
#include "model/call_history.h"
#include "model/order_plan.h"

enum {
    /* All calls; then those of a target, of a sender, and with like text. */
    QUEUE_LEVELS = 4,
};

/* One step of narrowing, to which Esc comes back. */
struct queue_level {
    struct backlog_scope scope;
    enum grouping grouping;
};

struct queue {
    struct backlog backlog;
    int64_t next_read_ms;      /* by the steady clock */
    struct call_groups groups; /* while it groups, these are its page's items; else calls are */
    struct queue_level
        levels[QUEUE_LEVELS]; /* its page's `narrowings` is the index of the one shown */
    int64_t marked;
    enum chosen_by marked_by; /* marks outlast the filter or grouping that they were made under */
    bool text_toggled;        /* from what console.show_text says */

    struct order_plan plan;                /* the last that was asked about */
    const struct prompt_kind *asked_by;    /* NULL if there is none */
    char muted_pattern[MUTE_PATTERN_SIZE]; /* that the plan selects by, after a mute */
    int64_t awaited_order; /* the id of one whose result is still to be told, or 0 */

    /* Of the calls that were last drawn. */
    struct call_history history;
    int64_t text_id;
    char *text;
};

struct queue *queue_of(const struct console *console);
struct queue_level *queue_level(const struct console *console);
bool queue_shows_text(const struct console *console);

/* These need a transaction. The first fills the Queue page's list. */
void queue_load(struct console *console, struct page *page);
/* A call's whole text, not yet inert. It lasts until the next is asked for. */
const char *queue_text(struct console *console, int64_t call_id);
/* Tells the result of the awaited order, once it has one. */
void queue_follow_order(struct console *console);

/* Adds the marked calls or, if none is, those of the selected line; by id. */
void queue_chosen_calls(struct console *console, struct call_ids *ids);
/* How the operator came by those calls. */
enum chosen_by queue_chosen_by(const struct console *console);
void queue_clear_marks(struct console *console);
/* Opens the selected call or group. */
void queue_open(struct console *console, struct page *page);
void queue_release(void *data);

/* These take no argument. */
console_action queue_show_target, queue_toggle_text, queue_group_by_next, queue_mark,
    queue_mark_all;
