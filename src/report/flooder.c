#include "report/flooder.h"

#include "store/traffic.h"

#include <stdlib.h>

enum {
    MIN_FLOOD_CALLS = 20,
    MIN_FLOOD_PERCENT = 75,
};

struct flood_census {
    int64_t space_id, calls;
    struct map by_sender; /* counts, by the sender's id */
    int64_t busiest_id, busiest_calls;
};

static void count_call(void *context, const struct traffic_call *call)
{
    struct flood_census *census = context;
    if (call->space_id != census->space_id)
        return;
    int64_t *count = map_get(&census->by_sender, &call->sender_id, sizeof call->sender_id);
    if (!count) {
        count = mem_zeroed(sizeof *count);
        map_put(&census->by_sender, &call->sender_id, sizeof call->sender_id, count);
    }
    census->calls++;
    if (++*count > census->busiest_calls) {
        census->busiest_calls = *count;
        census->busiest_id = call->sender_id;
    }
}

bool flooder_find(const struct report_page *page, const struct impact *space,
                  struct sender_filter *sender)
{
    if (page->unchanged.from_logs)
        return false;
    struct store *store = model_store(page->model);
    struct flood_census census = {.space_id = space->subject_id};
    traffic_each_call(store, page->span.from_ms, page->span.to_ms, count_call, &census);
    map_clear(&census.by_sender, free);
    if (census.busiest_calls < MIN_FLOOD_CALLS ||
        census.busiest_calls * 100 < census.calls * MIN_FLOOD_PERCENT)
        return false;
    char *name = traffic_sender_name(store, census.busiest_id);
    const bool is_named = sender_filter_parse(name, sender, &(struct error){""});
    free(name);
    return is_named;
}
