/* The settings of a stretch of the record, reload by reload, and the settings to try instead. */
#pragma once

#include "model/incident.h"

struct period {
    int64_t from_ms;
    struct config *then;  /* in force; for a log, the defaults with the import's quotas */
    struct config *tried; /* begins as a copy of `then` */
};

/* Start it as {0}. Once read, it has at least one period, and the first begins with the span. */
struct timeline {
    ARRAY(struct period) periods;
};

#define PERIOD_EACH(each, timeline)                                                                \
    for (const struct period *(each) = (timeline)->periods.items;                                  \
         (each) < (timeline)->periods.items + (timeline)->periods.count; (each)++)

/* Needs a transaction. */
void timeline_read(struct store *store, struct span span, struct timeline *timeline);
void timeline_release(struct timeline *timeline);

bool setting_is_quota(const struct config_entry *entry);
/* merge.after, or a space's or project's merge_after. */
bool setting_is_merge_after(const struct config_entry *entry);
/* Whether the setting can change a simulated call's fate. */
bool setting_is_simulated(const struct config_entry *entry);
bool setting_differs(const struct config_entry *entry, const struct config *other);
