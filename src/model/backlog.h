/*
 * All the calls that were waiting or dead at a snapshot's instant. What is learned of a call, such
 * as its text, is kept from one snapshot to the next. The functions need a transaction.
 */
#pragma once

#include "model/call_groups.h"
#include "model/forecast.h"
#include "model/wording.h"
#include "store/backlog.h"

/* How many writes wait. */
struct write_counts {
    int64_t urgent, ordinary;
    const struct call_origin *origin; /* of a lane's first call */
    bool is_held;                     /* a lane whose sender is paused or throttled */
};

/* The waiting calls of one space, or those of a project that have none. */
struct backlog_line {
    struct write_counts writes;
    struct map lanes; /* the write_counts of each project's sender, oldest first */
    bool has_forecast;
    struct forecast forecast, urgent_forecast;
    struct controls restraints; /* copies of the senders' controls that hold its calls */
    struct map held_by; /* the restraint, by the id of a call that waits behind a held call */
};

/* What many calls share. */
struct call_origin {
    struct origin_key key;
    struct call_facts facts;
    struct phrase sender;
    struct target target;
    struct backlog_line *line; /* NULL while no call has this origin */
    struct write_counts *lane; /* in that line */
    bool in_scope, matches_filter;
};

enum text_match {
    TEXT_UNTRIED,
    TEXT_MATCHES,
    TEXT_DIFFERS,
};

struct listed_call {
    int64_t id, accepted_ms;
    struct call_origin *origin;
    char *line, *likeness; /* of its text; NULL until they are asked for */
    int64_t ahead;         /* calls of its line and its urgency that came before it */
    int64_t ahead_in_lane; /* those of them that are its own sender's */
    enum end_reason end_reason;
    enum text_match text_match;
    bool dead, urgent, marked;
    bool line_is_cut;
};

struct listed_calls {
    ARRAY(struct listed_call) list; /* by id */
};

enum reading_step {
    READING_NOTHING,
    READING_DEAD,
    READING_WAITING,
};

/* The calls of a later instant, which take the place of the listed ones once all are read. */
struct backlog_reading {
    enum reading_step step;
    int64_t at_ms, from_ms;
    bool has_dead, has_waiting; /* by the snapshot's totals */
    struct listed_calls dead, waiting;
};

/* Start it as {0}. */
struct backlog {
    bool is_read; /* at least once */
    struct listed_calls dead, waiting;
    /* Of the last selection: the latest dead first, then the oldest waiting. */
    ARRAY(struct listed_call *) selected;
    int64_t longest_sender;
    struct backlog_reading reading;
    struct map origins, lines;
    struct sentence filter; /* that `text_match` is about */
};

/* Which calls to list. Those with another sender or likeness are left out, if it has one. */
struct backlog_scope {
    struct target target; /* its name is empty for any */
    bool has_sender, has_likeness;
    struct phrase sender;
    struct sentence likeness;
};

/* The listed calls stay as they are until the last part is read, which empties the selection. */
void backlog_begin_reading(struct backlog *backlog, const struct snapshot *snapshot);
bool backlog_is_being_read(const struct backlog *backlog);
void backlog_read_part(struct model *model, struct backlog *backlog, int64_t max_calls);
void backlog_release(struct backlog *backlog);

/*
 * The filter is part of a space, label, project, method, sender or text, in any case; or one of
 * the words "dead", "waiting" and "urgent".
 */
void backlog_select(struct model *model, const struct snapshot *snapshot, struct backlog *backlog,
                    const struct backlog_scope *scope, const char *filter);
/* Replaces `groups` with those of the selection. */
void backlog_group(struct model *model, const struct backlog *backlog, enum grouping grouping,
                   struct call_groups *groups);

/* NULL if it is not there. This needs no transaction. */
struct listed_call *backlog_find(const struct backlog *backlog, int64_t call_id);
/* Nor does this, for a selected call once backlog_group has grouped it so. */
char *listed_call_group(struct model *model, struct listed_call *call, enum grouping grouping);
/* The start of its text, not yet inert. */
const char *listed_call_line(struct model *model, struct listed_call *call);
/* When a waiting call will go: in `clear_in_ms`, if the outlook is OUTLOOK_DRAINING. */
struct forecast listed_call_forecast(struct model *model, const struct snapshot *snapshot,
                                     const struct listed_call *call);
