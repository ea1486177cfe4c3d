/* All that a running console holds, and what its parts ask of it. */
#pragma once

#include "console/state/playback.h"
#include "console/state/prompt_words.h"
#include "console/ui/table.h"
#include "model/incident.h"
#include "model/senders.h"
#include "model/wording.h"

enum view_id {
    VIEW_OVERVIEW,
    VIEW_SPACES,
    VIEW_PROJECTS,
    VIEW_QUEUE,
    VIEW_EVENTS,
    VIEW_INCIDENTS,
    VIEW_USAGE,
    VIEW_SENDERS,
    TAB_COUNT, /* the views below open over a tab */
    VIEW_DETAIL = TAB_COUNT,
    VIEW_CALL,
    VIEW_HELP,
    VIEW_COUNT,
};

/* What the keys can do at the moment, by the view and the mode. */
enum context {
    CAN_FILTER = 1 << 0,
    CAN_SORT = 1 << 1,
    CAN_OPEN = 1 << 2,
    CAN_ZOOM = 1 << 3,
    CAN_GO_BACK = 1 << 4,
    ON_PLACE = 1 << 5, /* a space or a project, which has senders */
    ON_CALL = 1 << 6,
    IN_LIVE = 1 << 7,
    IN_REPLAY = 1 << 8,
    HAS_LIVE = 1 << 9, /* a gateway writes this database, or may again */
    IN_QUEUE = 1 << 10,
    CAN_CONTROL = 1 << 11,
    CAN_RESUME = 1 << 12,
    CAN_MUTE = 1 << 13,
    CAN_LIST_CALLS = 1 << 14,
    ON_ANY_ROW = CAN_CONTROL | CAN_RESUME | CAN_MUTE | CAN_LIST_CALLS,
    ON_TARGET = ON_ANY_ROW | ON_PLACE,
};

enum {
    FILTER_SIZE = 128,
};

/* What a view keeps between frames. */
struct page {
    const struct view *view;
    struct list list;
    size_t top;          /* the first line shown */
    int fitted_width;    /* of the column that is as wide as its contents */
    bool shows_clear_in; /* as a column, so a row's state need not repeat the time */
    char filter[FILTER_SIZE];
    size_t narrowings;    /* the steps, besides the filter, that Esc takes back */
    size_t sort;          /* 0 for the worst first, else 1 + a column's index */
    struct target target; /* what the controls act on; its name is empty if there is none */
    bool has_sender;      /* they act only on one sender there, whose name may be unknown */
    struct phrase sender;
    int64_t like_call_id;  /* a mute takes only texts like this call's; or 0 */
    unsigned line_context; /* what the selected line adds to the view's context */
    int64_t call_id;       /* what retry and drop act on, or 0 */
    void *data;            /* the view's own; starts as zeros */
};

/* `load` and `draw` run in a read transaction. Those after them may be NULL. */
struct view {
    const char *name;
    unsigned context;
    size_t data_size;
    const struct column *columns; /* that it can be sorted by; or NULL */
    /* Fills the page's list from the console's snapshot. */
    void (*load)(struct console *console, struct page *page);
    void (*draw)(struct console *console, struct page *page, struct area area);
    /* Sets the page's target, sender or call from the selected item, which may be NULL. */
    void (*aim)(const struct console *console, struct page *page, const void *item);
    void (*open)(struct console *console, struct page *page);
    void (*release)(void *data);
};

struct prompt;

struct prompt_kind {
    const char *label;
    bool yes_or_no; /* one key answers it */
    /* Words the line under the question, from what has been typed so far. May be NULL. */
    struct sentence (*advise)(struct console *console, const struct prompt *prompt);
    /* Words what Enter would do now or, if it gives false, why Enter would fail. May be NULL. */
    bool (*preview)(struct console *console, const struct prompt *prompt, struct error *words);
    /* If it fails, the prompt stays open and shows why. */
    bool (*accept)(struct console *console, const struct prompt *prompt, struct error *error);
    bool eager; /* it is accepted after every key, and Esc empties it */
};

/* A question at the foot of the screen. It keeps its target, whatever the view does meanwhile. */
struct prompt {
    const struct prompt_kind *kind; /* NULL while none is open */
    char question[640];
    struct target target;
    struct phrase sender; /* empty for every sender */
    int64_t call_id;
    enum control_action action;      /* of a control's prompt */
    char pattern[MUTE_PATTERN_SIZE]; /* of a mute, unless one is typed; or empty */
    char typed[PROMPT_SIZE];
    struct error complaint;
    bool harmless; /* its key changes nothing in the database, so any Enter confirms it */
    bool in_burst; /* it was opened in a burst of keys that goes on, which cannot confirm it */
};

struct console {
    struct model *model;
    bool demo;
    bool read_only;
    struct error why_read_only;
    bool quitting;
    /* Other keys came right before or behind this one, as in a paste that is not bracketed. */
    bool key_preceded, key_followed;

    struct snapshot snapshot;
    struct controls controls; /* the snapshot's, planned too, and live those set or lifted since */
    struct map row_cache;     /* of the snapshot's rows, by name */
    struct census census;     /* of the snapshot */
    struct incidents incidents; /* found only once they are asked for */
    struct playback playback;
    int64_t steady_ms;      /* as of this frame */
    int64_t taken_ms;       /* when the snapshot was, by the same clock */
    int64_t hurry_until_ms; /* after an action, its effect is looked for more often */
    bool snapshot_is_due, page_is_due;

    struct page pages[VIEW_COUNT];
    enum view_id open[4]; /* a tab, then at most a detail, a call and the help */
    size_t depth;         /* the index of the one shown */
    size_t zoom;          /* of charts */

    struct prompt prompt;
    struct {
        struct error words;
        enum role role;
        int64_t until_ms;
    } notice;

    /* Found anew in drawing each frame. */
    struct hotspots hotspots;
    bool counting_down;
    int page_lines;
};

struct page *console_page(struct console *console);
/* The members of enum context that hold now. */
unsigned console_context(const struct console *console);
/* The instant that timers count from. Unlike the snapshot's, it moves at every frame. */
int64_t console_now_ms(const struct console *console);
/* A space's label, else the target's name. */
const char *console_title(const struct console *console, const struct target *target);
/* "ops-alerts (spaces/AAAA)": a label alone might be any of several spaces. */
struct sentence console_full_name(const struct console *console, const struct target *target);

/* Whether the shown page has a target for a key to act on. If not, tells the operator. */
bool console_has_target(struct console *console);
/* After a write: shows its effect as soon as the gateway records it. */
void console_expect_change(struct console *console);

/* Shows a tab, or opens another view over the one shown. */
struct page *console_show(struct console *console, enum view_id view);
/* For a view's `open`: these show the page's target or call, if it has one. */
void console_open_detail(struct console *console, struct page *page);
void console_open_call(struct console *console, struct page *page);
/* Takes the index of an entry on the page shown. */
console_action console_select;

/* The prompt is about the shown page's target and call. */
struct prompt *console_prompt(struct console *console, const struct prompt_kind *kind,
                              const char *format, ...) PEN_FORMAT;
/* Shown until the next key, or for some seconds. */
void console_notify(struct console *console, enum role role, const char *format, ...) PEN_FORMAT;
void console_add_hotspot(struct console *console, struct pen span, console_action *act,
                         int64_t argument);

/* A table of the page's entries that can be clicked. It takes its lines from the area. */
void console_draw_table(struct console *console, struct page *page,
                        const struct table_layout *table, struct area *area);
/* The same for all of the page's entries, or else the remark. */
void console_draw_page_table(struct console *console, struct page *page,
                             const struct column *columns, struct area *area, const char *if_empty);
