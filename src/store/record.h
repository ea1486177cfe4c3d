/* What the record says of itself: its span, the gateway's runs and the settings in force. */
#pragma once

#include "base/mem.h"
#include "base/text.h"
#include "store/db/store.h"

enum {
    /* Samples are taken at multiples of this. */
    SAMPLE_STEP_MS = 500,
};

struct record {
    enum origin origin;
    int64_t history_from_ms, history_to_ms;
    int64_t clock_ahead_ms; /* of the wall clock; negative while a gateway waits out a jump */
    int64_t last_call_id;
    bool from_logs; /* an import or its export: no gateway ran, and no wait is known */
};

struct run {
    int64_t started_ms; /* 0 if there is no such run */
    int64_t seen_ms;
    bool stopped; /* cleanly */
    struct phrase url, version;
    struct phrase host; /* empty if it is not known */
};

struct runs {
    ARRAY(struct run) list;
};

struct record record_read(struct store *store);
/* The present by the record's clock. */
int64_t record_now_ms(const struct record *record);
/* Such as "system clock 40d ahead"; empty while the two clocks agree to within a minute. */
struct phrase record_clock_warning(const struct record *record);
/*
 * Moves to the present any control that was set or lifted while no gateway ran and the wall clock
 * was ahead.
 */
void record_recall_controls(struct store *store);
void record_set_span(struct store *store, int64_t from_ms, int64_t to_ms);

void run_start(struct store *store, int64_t at_ms, const char *url);
/* Names this machine as the latest run's host. */
void run_record_host(struct store *store);
/* Records a heartbeat in the latest run, unless that run has stopped. */
void run_beat(struct store *store, int64_t at_ms, int64_t clock_ahead_ms, bool stopping);
/* How far the clock has jumped since the last heartbeat, judged by the machine's uptime. */
int64_t run_jump_since_ms(struct store *store, int64_t now_ms);
/* Returns the last run that started by `at_ms`. */
struct run run_at(struct store *store, int64_t at_ms);
/* Fills `runs` with the runs that overlap the range, oldest first. */
void runs_read(struct store *store, int64_t from_ms, int64_t to_ms, struct runs *runs);

struct setting_text {
    const char *name, *value;
};

/* Records a set of settings, unless the same set is already in force. */
void settings_write(struct store *store, int64_t from_ms, const struct setting_text *settings,
                    size_t count);
/* When the settings in force at `at_ms` began. The first set also covers all earlier time. */
int64_t settings_version(struct store *store, int64_t at_ms);
/* When other settings next took over after `at_ms`, or NEVER. */
int64_t settings_next_change(struct store *store, int64_t at_ms);
void settings_each(struct store *store, int64_t version,
                   void (*visit)(void *context, const struct setting_text *setting), void *context);
