#include "model/model.h"

#include "base/clock.h"
#include "base/timestamp.h"
#include "store/db/lock.h"
#include "store/settings.h"
#include "store/tally.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    /* A gateway records twice a second. */
    SILENT_AFTER_MS = 3000,
};

struct model {
    struct store *store;
    const struct config *local;
    struct map configs; /* by their version */
};

struct model *model_new(struct store *store, const struct config *local)
{
    struct model *model = mem_zeroed(sizeof *model);
    *model = (struct model){.store = store, .local = local};
    return model;
}

static void free_config(void *config)
{
    config_free(config);
}

void model_free(struct model *model)
{
    if (!model)
        return;
    map_clear(&model->configs, free_config);
    free(model);
}

const struct config *model_local_config(const struct model *model)
{
    return model->local;
}

struct store *model_store(const struct model *model)
{
    return model->store;
}

struct present model_present(struct model *model)
{
    struct present present = {.record = record_read(model->store)};
    present.now_ms = present.at_ms = present.record.history_to_ms;
    if (present.record.origin != ORIGIN_GATEWAY)
        return present;

    const struct run run = run_at(model->store, NEVER);
    const bool started = run.started_ms && !run.stopped && store_locked_by_another(model->store);
    present.now_ms = record_now_ms(&present.record);
    present.running = started && present.now_ms - run.seen_ms < SILENT_AFTER_MS;
    present.hung = started && !present.running;
    present.host = run.host;
    if (present.running)
        present.room = disk_recorded(model->store);
    else
        present.at_ms = present.now_ms;
    return present;
}

const struct config *model_config_at(struct model *model, int64_t at_ms)
{
    const int64_t version = settings_version(model->store, at_ms);
    struct config *config = map_get(&model->configs, &version, sizeof version);
    if (!config) {
        config = config_new();
        settings_load(model->store, at_ms, config);
        map_put(&model->configs, &version, sizeof version, config);
    }
    return config;
}

const char *model_label(const struct model *model, const struct config *then,
                        const struct target *space)
{
    const char *label = config_own_label(then, space);
    if (!label)
        label = config_own_label(model->local, space);
    if (label)
        return label;
    const char *webhook = config_label(then, space);
    return webhook && !config_space_labelled(model->local, webhook, &(struct target){""}) ? webhook
                                                                                          : NULL;
}

int64_t model_late_after_ms(const struct model *model, const struct config *then)
{
    struct config *defaults = config_new();
    const bool changed = model->local->gateway.late_after_ms != defaults->gateway.late_after_ms;
    config_free(defaults);
    return (changed ? model->local : then)->gateway.late_after_ms;
}

bool model_name_is_taken(const struct model *model, const struct config *then, const char *name,
                         struct target *target)
{
    return target_parse(name, target, &(struct error){0}) ||
           config_space_labelled(then, name, target) ||
           config_space_labelled(model->local, name, target);
}

/* "ops (spaces/AAAA)" or "spaces/AAAA (ops)", as titles have it. */
static bool read_full_name(const char *text, struct target *target)
{
    _Static_assert(TARGET_SIZE == 74, "the widths below");
    char name[TARGET_SIZE], end;
    const char *bracket = strrchr(text, '(');
    struct error invalid;
    return bracket && ((sscanf(bracket, "(%73[^)]%c", name, &end) == 2 &&
                        target_parse(name, target, &invalid)) ||
                       (sscanf(text, "%73s %c", name, &end) == 2 && end == '(' &&
                        target_parse(name, target, &invalid)));
}

/* A project's name alone counts only once it has made a call, or any mistake would be one. */
static bool read_project_name(struct model *model, const char *text, struct target *target)
{
    *target = target_of(TARGET_PROJECT, text);
    return name_is_valid(TARGET_PROJECT, text) && subject_find(model->store, target, NULL).id;
}

bool model_parse_target(struct model *model, const char *text, struct target *target, bool *seen,
                        struct error *error)
{
    store_begin_read(model->store);
    const struct config *config = model_config_at(model, NEVER);
    /* A webhook is often named after its project, and scripts name that project. */
    const bool named = model_name_is_taken(model, config, text, target) ||
                       read_full_name(text, target) || read_project_name(model, text, target) ||
                       config_space_of_webhook(config, text, target);
    *seen =
        named && (target_kind(target) == TARGET_ALL || subject_find(model->store, target, NULL).id);
    return store_end(model->store, error) && (named || target_parse(text, target, error));
}

bool model_parse_time(struct model *model, const char *text, int64_t *at_ms, struct error *error)
{
    store_begin_read(model->store);
    const int64_t now_ms = model_present(model).now_ms;
    return store_end(model->store, error) && timestamp_parse(text, now_ms, at_ms, error);
}
