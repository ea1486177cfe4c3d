#include "gateway/notify/destinations.h"

#include "base/hash.h"
#include "base/log.h"
#include "config/value.h"
#include "gateway/notify/courier.h"
#include "gateway/notify/plain_text.h"
#include "gateway/webhooks/secret_file.h"

#include <jansson.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_UNSTORED = 100,
    MAX_HOST_BYTES = 64,
};

/* A notice to the webhook that is not yet safe in the outbox. */
struct unstored {
    char *body;
    bool wants_mention;
    int64_t greets;  /* the webhook's identity, or 0 if this is no greeting */
    int64_t call_id; /* 0 until it is submitted */
};

struct destinations {
    struct notice_queue queue;
    struct destination_states states;
    int64_t identities[DESTINATION_COUNT]; /* 0 for a destination that is not set */
    struct courier *courier;               /* NULL unless a URL is set */
    ARRAY(struct unstored) unstored;
    bool is_stopping;
};

static bool check_webhook(const struct config *config, struct error *error)
{
    return !*config->notify.webhook || map_get_text(&config->webhooks, config->notify.webhook) ||
           FAIL(error, "notify.webhook: there is no [webhook %s]", config->notify.webhook);
}

char *destinations_read_url(const struct config *config, struct error *error)
{
    const char *path = config->notify.url_file;
    char url[MAX_SECRET_BYTES + 1] = "";
    if (!check_webhook(config, error))
        return NULL;
    if (*path && !secret_file_read("url_file", path, url, error))
        error_set(error, "[notify]: %s", error->message);
    else if (*path && !value_url_is_private(url))
        error_set(error, "[notify]: its url_file, %s, must hold an https URL, or http to loopback",
                  path);
    else
        return mem_text(url);
    return NULL;
}

bool destinations_check(const struct config *config, struct error *error)
{
    if (!check_webhook(config, error))
        return false;
    char *url = destinations_read_url(config, error);
    const bool is_valid = url != NULL;
    free(url);
    if (is_valid || !secret_file_is_out_of_reach(config->notify.url_file))
        return is_valid;
    log_line(LOG_LEVEL_WARNING, "%s; only the gateway needs to", error->message);
    return true;
}

static char *body_of(const char *text)
{
    char name[MAX_HOST_BYTES + 1] = "";
    gethostname(name, MAX_HOST_BYTES);
    char *host = plain_text_line(name), *whole = mem_format("chatquota on %s: %s", host, text);
    json_t *json = mem_checked(json_pack("{s:s}", "text", whole));
    char *body = mem_checked(json_dumps(json, JSON_COMPACT));
    json_decref(json);
    free(whole);
    free(host);
    return body;
}

static char *greeting_body(void)
{
    return body_of("notices of trouble will come here.");
}

/* Tells one destination from another in the record, which must not hold the secret. Never 0. */
static int64_t identity_of(const char *secret)
{
    return hash_text(secret) | 1;
}

static void forget_unstored(struct destinations *destinations, size_t index)
{
    struct unstored *notice = &destinations->unstored.items[index];
    free(notice->body);
    memmove(notice, notice + 1, (--destinations->unstored.count - index) * sizeof *notice);
}

static void add_unstored(struct destinations *destinations, struct unstored notice)
{
    if (destinations->unstored.count == MAX_UNSTORED) {
        log_line(LOG_LEVEL_ERROR, "a notice to notify.webhook is lost: %d wait", MAX_UNSTORED);
        forget_unstored(destinations, 0);
    }
    *ARRAY_PUSH(&destinations->unstored) = notice;
}

/* Gives whether the destination is set, and is not the one that was last greeted. */
static bool adopt(struct destinations *destinations, enum destination which, int64_t identity)
{
    struct destination_state *state = &destinations->states.of[which];
    destinations->identities[which] = identity;
    if (state->greeted != identity)
        *state = (struct destination_state){0};
    return state->greeted != identity;
}

static void set_webhook(struct destinations *destinations, const struct webhook *webhook)
{
    const int64_t identity = webhook ? identity_of(webhook->query) : 0;
    if (identity && identity == destinations->identities[DESTINATION_WEBHOOK])
        return;
    for (size_t i = destinations->unstored.count; i-- > 0;)
        if (!webhook || destinations->unstored.items[i].greets)
            forget_unstored(destinations, i);
    destinations->states.of[DESTINATION_WEBHOOK].failure = (struct phrase){""};
    if (adopt(destinations, DESTINATION_WEBHOOK, identity))
        add_unstored(destinations, (struct unstored){.body = greeting_body(), .greets = identity});
}

static void set_url(struct destinations *destinations, const char *url)
{
    const int64_t identity = *url ? identity_of(url) : 0;
    if (destinations->courier && identity == destinations->identities[DESTINATION_URL])
        return;
    struct phrase *failure = &destinations->states.of[DESTINATION_URL].failure;
    const bool greets = adopt(destinations, DESTINATION_URL, identity);
    *failure = (struct phrase){""};
    if (!identity) {
        courier_free(destinations->courier);
        destinations->courier = NULL;
        return;
    }
    struct error error;
    if (!destinations->courier)
        destinations->courier = courier_new(
            body_of("the gateway hangs, and takes and sends no calls. Its disk has probably "
                    "stalled; look at `dmesg`."),
            &error);
    if (destinations->courier) {
        courier_set_url(destinations->courier, url, greets ? greeting_body() : NULL);
    } else {
        log_line(LOG_LEVEL_ERROR, "%s", error.message);
        *failure = phrase_of("its thread could not start");
    }
}

void destinations_set(struct destinations *destinations, const struct webhook *webhook,
                      const char *url)
{
    set_webhook(destinations, webhook);
    set_url(destinations, url);
}

bool destinations_exist(const struct destinations *destinations)
{
    return destinations->identities[DESTINATION_WEBHOOK] || destinations->courier;
}

void destinations_post(struct destinations *destinations, struct bulletin bulletin)
{
    if (destinations->courier)
        courier_post(destinations->courier, body_of(bulletin.text));
    if (destinations->identities[DESTINATION_WEBHOOK])
        add_unstored(destinations, (struct unstored){.body = body_of(bulletin.text),
                                                     .wants_mention = bulletin.alarms});
    free(bulletin.text);
}

void destinations_note_attempt(struct destinations *destinations, const char *failure)
{
    struct phrase *known = &destinations->states.of[DESTINATION_WEBHOOK].failure;
    char *inert = text_inert(failure);
    const struct phrase brief = phrase_of("%s", inert);
    free(inert);
    if (!destinations->identities[DESTINATION_WEBHOOK] || strcmp(brief.text, known->text) == 0)
        return;
    if (*failure)
        log_line(LOG_LEVEL_ERROR, "a notice to notify.webhook failed: %s", failure);
    else
        log_line(LOG_LEVEL_INFO, "notices reach notify.webhook again");
    *known = brief;
}

void destinations_advance(struct destinations *destinations)
{
    const struct notice_queue *queue = &destinations->queue;
    for (size_t i = 0; i < destinations->unstored.count;) {
        struct unstored *notice = &destinations->unstored.items[i];
        const enum storing storing =
            notice->call_id ? queue->storing(queue->context, notice->call_id) : STORING_FAILED;
        if (storing == STORING_DONE) {
            forget_unstored(destinations, i);
            continue;
        }
        struct error error;
        if (storing == STORING_FAILED)
            notice->call_id =
                queue->submit(queue->context, notice->body, notice->wants_mention, &error);
        if (!notice->call_id) {
            destinations_note_attempt(destinations, error.message);
            return;
        }
        /* Not once it is stored, since a stop may come before the next tick. */
        if (notice->greets)
            destinations->states.of[DESTINATION_WEBHOOK].greeted = notice->greets;
        i++;
    }
}

static struct courier_report hear_courier(struct destinations *destinations)
{
    if (!destinations->courier)
        return (struct courier_report){0};
    const struct courier_report report = courier_report(destinations->courier);
    struct destination_state *state = &destinations->states.of[DESTINATION_URL];
    state->failure = report.failure;
    /* The next gateway learns from the failure that a notice was lost. */
    if (destinations->is_stopping && report.is_busy && !*report.failure.text)
        state->failure = phrase_of("no answer yet");
    if (report.has_delivered)
        state->greeted = destinations->identities[DESTINATION_URL];
    return report;
}

bool destinations_told_of_hang(struct destinations *destinations)
{
    return hear_courier(destinations).told_of_hang;
}

struct destination_states destinations_states(const struct destinations *destinations)
{
    return destinations->states;
}

void destinations_hurry(struct destinations *destinations)
{
    destinations->is_stopping = true;
    if (destinations->courier)
        courier_hurry(destinations->courier);
}

bool destinations_are_busy(struct destinations *destinations)
{
    return hear_courier(destinations).is_busy;
}

struct destinations *destinations_new(struct notice_queue queue,
                                      const struct destination_states *recorded)
{
    struct destinations *destinations = mem_zeroed(sizeof *destinations);
    *destinations = (struct destinations){.queue = queue, .states = *recorded};
    return destinations;
}

void destinations_free(struct destinations *destinations)
{
    if (!destinations)
        return;
    courier_free(destinations->courier);
    for (size_t i = 0; i < destinations->unstored.count; i++)
        free(destinations->unstored.items[i].body);
    free(destinations->unstored.items);
    free(destinations);
}
