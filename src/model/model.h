/* A reader's view of a database: where its time stands, and which settings were in force. */
#pragma once

#include "config/config.h"
#include "store/db/disk.h"
#include "store/record.h"

struct model;

/* Both must outlast the model. `local` gives labels that the record lacks. */
struct model *model_new(struct store *store, const struct config *local);
void model_free(struct model *model);
struct store *model_store(const struct model *model);
const struct config *model_local_config(const struct model *model);

struct present {
    struct phrase host; /* the gateway's; empty if it is not known */
    struct record record;
    int64_t now_ms; /* by the record's clock; where no gateway writes, the end of history */
    int64_t at_ms;  /* the newest instant that is completely recorded, which live views show */
    bool running;   /* a gateway is alive and recording */
    struct disk_room room; /* while a gateway runs */
    bool hung;             /* one has the database, but has gone silent */
};

/* These two need a transaction. */
struct present model_present(struct model *model);
/* The settings in force then. They last as long as the model. */
const struct config *model_config_at(struct model *model, int64_t at_ms);
/* By the settings `then`, else the local ones. NULL if the space has none. */
const char *model_label(const struct model *model, const struct config *then,
                        const struct target *space);
/* gateway.late_after, as the local settings change it, else as it was `then`. */
int64_t model_late_after_ms(const struct model *model, const struct config *then);

/* Whether it is a target or a label, either of which comes before a project of that name. */
bool model_name_is_taken(const struct model *model, const struct config *then, const char *name,
                         struct target *target);
/* Reads any name that is shown for a target. `*seen` says whether the record has a call to it. */
bool model_parse_target(struct model *model, const char *text, struct target *target, bool *seen,
                        struct error *error);
/* Reads a TIME. In a finished history, "-10m" and "14:05" count back from its end. */
bool model_parse_time(struct model *model, const char *text, int64_t *at_ms, struct error *error);
