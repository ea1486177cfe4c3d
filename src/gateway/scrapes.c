#include "gateway/scrapes.h"

#include "base/worker.h"
#include "gateway/gauges.h"
#include "gateway/http/answer.h"
#include "gateway/http/caller.h"

#include <stdlib.h>

struct scrapes {
    const struct meters *meters;
    struct worker *worker;
    ARRAY(struct caller **) waiting; /* each points at NULL once its caller has gone */

    /* The worker's, while it is busy. */
    char *db_path;
    struct evbuffer *text;
    bool taken;
    struct error error;
};

/* It opens the database each time, so that nothing stays in memory between scrapes. */
static void take_snapshot(void *context)
{
    struct scrapes *scrapes = context;
    struct store *store = store_open(scrapes->db_path, STORE_READ, &scrapes->error);
    struct config *config = config_new();
    struct model *model = model_new(store, config);
    struct snapshot snapshot = {0};
    scrapes->taken = store && snapshot_take(model, AT_LIVE, &snapshot, &scrapes->error);
    if (scrapes->taken)
        gauges_write(&snapshot, scrapes->text);
    snapshot_release(&snapshot);
    model_free(model);
    config_free(config);
    store_close(store);
}

static void answer_all(void *context)
{
    struct scrapes *scrapes = context;
    meters_write(scrapes->meters, scrapes->text);
    evbuffer_add(scrapes->text, "", 1);
    const char *text = (const char *)evbuffer_pullup(scrapes->text, -1);
    for (size_t i = 0; i < scrapes->waiting.count; i++) {
        struct caller *caller = *scrapes->waiting.items[i];
        if (caller && scrapes->taken)
            answer_text(caller_release(caller), 200, "text/plain; version=0.0.4", text);
        else if (caller)
            answer_error(caller_release(caller), 503, "the database cannot be read");
        free(scrapes->waiting.items[i]);
    }
    scrapes->waiting.count = 0;
    evbuffer_drain(scrapes->text, evbuffer_get_length(scrapes->text));
}

static void on_caller_gone(void *slot, enum caller_event event)
{
    (void)event;
    *(struct caller **)slot = NULL;
}

void scrapes_serve(struct scrapes *scrapes, const struct arrival *arrival)
{
    struct caller **slot = mem_zeroed(sizeof(struct caller *));
    *slot = caller_hold(arrival->connection, arrival->http, on_caller_gone, slot);
    *ARRAY_PUSH(&scrapes->waiting) = slot;
    if (!worker_is_busy(scrapes->worker))
        worker_start(scrapes->worker);
}

struct scrapes *scrapes_new(struct event_base *base, const char *db_path,
                            const struct meters *meters, struct error *error)
{
    struct scrapes *scrapes = mem_zeroed(sizeof *scrapes);
    scrapes->meters = meters;
    scrapes->db_path = mem_text(db_path);
    scrapes->text = mem_checked(evbuffer_new());
    scrapes->worker = worker_new(base, take_snapshot, answer_all, scrapes, error);
    if (scrapes->worker)
        return scrapes;
    scrapes_free(scrapes);
    return NULL;
}

void scrapes_free(struct scrapes *scrapes)
{
    if (!scrapes)
        return;
    worker_free(scrapes->worker);
    answer_all(scrapes);
    evbuffer_free(scrapes->text);
    free(scrapes->waiting.items);
    free(scrapes->db_path);
    free(scrapes);
}
