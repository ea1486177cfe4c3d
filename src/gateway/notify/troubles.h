/*
 * The troubles of one kind, in all spaces: what is wrong, what the reader has been told, and when
 * the next notice may go. Does no I/O and reads no clock.
 */
#pragma once

#include "base/map.h"
#include "gateway/notify/quotes.h"
#include "model/wording.h"

enum {
    /* Below the lengths at which Chat rejects a text and Slack splits one. */
    MAX_NOTICE_BYTES = 4000,
    /* Of that, what a bulletin leaves for the host's name and a mention. */
    NOTICE_LEAD_BYTES = 300,
};

/* How the troubles of a kind are put into words. */
struct trouble_words {
    const char *heading, *end_heading;
    const char *counted; /* follows the count of calls, as in "3 calls died"; or NULL */
    const char *end;     /* NULL if the end is not news */
};

/* Start it as {.words = ...}. */
struct troubles {
    const struct trouble_words *words;
    int64_t gather_ms;   /* how long news waits for more */
    int64_t earliest_ms; /* for the next notice */
    struct quotes quotes;
    struct map by_target;
    int64_t news_from_ms;
    int64_t untracked_calls; /* in spaces for which there was no room */
};

struct sighting {
    struct target target;
    const char *label;    /* or NULL */
    const char *culprit;  /* whose success would end the trouble; or NULL */
    int64_t calls;        /* new since the last sighting. A known trouble with none is no news */
    struct sentence what; /* the cause, and the command that mends it */
};

struct bulletin {
    char *text;  /* NULL if there is nothing to tell */
    bool alarms; /* some trouble in the text has not ended */
};

void troubles_see(struct troubles *troubles, const struct sighting *sighting, int64_t now_ms);
/* For a trouble that an earlier gateway told of, so that its end can be told. */
void troubles_resume(struct troubles *troubles, const struct sighting *sighting, int64_t now_ms);
/* With a culprit, ends the target's trouble only if its sighting named the same. */
void troubles_end(struct troubles *troubles, const struct target *target, const char *culprit,
                  int64_t now_ms);
/* Ends each trouble that was last seen before now. */
void troubles_end_unseen(struct troubles *troubles, int64_t now_ms);
/* Asks about a few of the troubles that were last seen a while ago, and about others next time. */
void troubles_review(struct troubles *troubles,
                     bool (*has_ended)(void *context, const struct target *target), void *context,
                     int64_t now_ms);

/* The notice that is due, if any. The gateway's last notice tells all news without waiting. */
struct bulletin troubles_tell(struct troubles *troubles, bool is_last, int64_t now_ms);
/* Forgets every trouble. */
void troubles_clear(struct troubles *troubles);
