#include "gateway/notifying.h"

#include "gateway/storage.h"
#include "gateway/submit.h"
#include "gateway/webhooks/webhook_route.h"
#include "store/activity.h"
#include "store/record.h"

#include <stdlib.h>

static struct store *safe_reader(void *context)
{
    const struct gateway *gateway = context;
    return gateway->storage && storage_is_stalled(gateway->storage) ? NULL : gateway->reader;
}

static int64_t submit_notice(void *context, const char *body, bool wants_mention,
                             struct error *error)
{
    struct gateway *gateway = context;
    const char *name = gateway->config->notify.webhook;
    const struct webhook_route route = {webhooks_find(gateway->webhooks, name),
                                        map_get_text(&gateway->config->webhooks, name)};
    struct call_facts facts =
        webhook_route_facts(&route, &(struct arrival){0}, NULL, &(struct route){0});
    facts.queued = true;
    struct request *request =
        request_new("POST", route.webhook->path, WEBHOOK_HEADERS, body, strlen(body));
    const struct post post = {
        .facts = &facts,
        .webhook = route.webhook,
        .requests = &request,
        .count = 1,
        .sender = {GATEWAY_SENDER},
        .urgent = true,
        .wants_mention = wants_mention,
        .id_slot = ID_IN_QUERY,
        .wait = WAIT_AS_ASKED, /* for no time, but such a call is never merged */
    };
    return submit_post(gateway, &post, error).id;
}

static bool find_death(void *has_died, const struct stored_call *call, const struct death *death)
{
    (void)call, (void)death;
    *(bool *)has_died = true;
    return false;
}

static enum storing storing_of(void *context, int64_t call_id)
{
    struct gateway *gateway = context;
    struct store *store = safe_reader(gateway);
    if (!store || core_is_storing(gateway->core, call_id))
        return STORING_UNDER_WAY;
    struct stored_call call;
    store_begin_read(store);
    bool has_died = false;
    deaths_of_call(store, call_id, find_death, &has_died);
    /* A call that was withdrawn in a stall is stored as dropped, a commit later, with no death. */
    const bool is_stored =
        call_find(store, call_id, &call) && (call.outcome != OUTCOME_DROPPED || has_died);
    if (!store_end(store, &(struct error){""}) ||
        (is_stored && call.outcome == OUTCOME_WAITING &&
         core_prospect(gateway->core, &call) != PROSPECT_WAITS))
        return STORING_UNDER_WAY;
    return is_stored ? STORING_DONE : STORING_FAILED;
}

void notifying_configure(struct gateway *gateway, const char *url)
{
    destinations_set(gateway->destinations,
                     webhooks_find(gateway->webhooks, gateway->config->notify.webhook), url);
}

/* A gateway that crashes at every start tells of the first crash, and then only once it lasts. */
static void note_crash(struct gateway *gateway, const struct run *last, const struct run *before)
{
    const int64_t now_ms = max_i64(clock_wall_ms(), last->seen_ms);
    const bool last_told = before->started_ms && !before->stopped;
    lookout_note_crash(gateway->lookout, now_ms - last->seen_ms,
                       last_told ? max_i64(last->started_ms + MS_PER_MINUTE - now_ms, 0) : 0);
}

/*
 * A crash may have lost the notice of the run's last deaths, which waits for up to a minute. If
 * notices were failing, the record does not say since when, so no death counts as told.
 */
static int64_t untold_from_ms(const struct run *last, bool notices_failed)
{
    if (notices_failed)
        return 0;
    return last->stopped ? NEVER
                         : max_i64(last->started_ms, last->seen_ms - 2 * (int64_t)MS_PER_MINUTE);
}

bool notifying_open(struct gateway *gateway, const char *url, struct error *error)
{
    struct store *store = gateway->reader;
    store_begin_read(store);
    const struct destination_states recorded = destinations_recorded(store);
    const struct run last = run_at(store, NEVER), before = run_at(store, last.started_ms - 1);
    gateway->destinations =
        destinations_new((struct notice_queue){submit_notice, storing_of, gateway}, &recorded);
    gateway->lookout = lookout_new(&(struct lookout_host){gateway->core, gateway->destinations,
                                                          &gateway->config, safe_reader, gateway});
    notifying_configure(gateway, url);
    if (last.started_ms && !last.stopped)
        note_crash(gateway, &last, &before);
    const struct destination_state *webhook = &recorded.of[DESTINATION_WEBHOOK],
                                   *direct = &recorded.of[DESTINATION_URL];
    const bool notices_failed = *webhook->failure.text || *direct->failure.text;
    if (webhook->greeted || direct->greeted || notices_failed)
        lookout_resume(gateway->lookout, store, untold_from_ms(&last, notices_failed));
    return store_end(store, error);
}

static void survey(struct gateway *gateway, bool is_last)
{
    struct error failure;
    const bool works = storage_works(gateway->storage, &failure);
    const struct journal *journal = gateway->journal;
    const bool is_current = journal_status(journal)->health == JOURNAL_WORKING &&
                            !journal_is_behind(journal) && !journal_is_full(journal);
    lookout_survey(gateway->lookout,
                   (struct storage_state){works ? NULL : failure.message, is_current}, is_last);
}

void notifying_tick(struct gateway *gateway)
{
    survey(gateway, false);
}

void notifying_tell_all(struct gateway *gateway)
{
    survey(gateway, true);
    gateway_advance(gateway);
}
