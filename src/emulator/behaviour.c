#include "emulator/behaviour.h"

#include "chat/url.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_RIVAL_PER_S = 1000,
};

static const char *const meter_names[METER_KIND_COUNT] = {"sliding", "fixed", "bucket"};
static const char *const fault_names[FAULT_COUNT] = {"500", "503",   "429",  "401", "403",
                                                     "404", "reset", "hang", "lost"};

/* Gives `count` if no name is the first `length` bytes of `text`. */
static unsigned index_of(const char *const *names, unsigned count, const char *text, size_t length)
{
    unsigned index = 0;
    while (index < count && (strlen(names[index]) != length || !text_after(text, names[index])))
        index++;
    return index;
}

static bool read_delay(const char *text, struct delay *delay, struct error *error)
{
    const char *dash = strchr(text, '-');
    char *lowest = mem_copy(text, strcspn(text, "-"));
    const bool valid = duration_parse(lowest, &delay->min_ms, error) &&
                       duration_parse(dash ? dash + 1 : lowest, &delay->max_ms, error) &&
                       delay->min_ms <= delay->max_ms;
    free(lowest);
    return valid || FAIL(error, "'%s' is not a delay; write it like 40ms or 20ms-60ms", text);
}

bool behaviour_set_latency(struct behaviour *behaviour, const char *text, struct error *error)
{
    return read_delay(text, &behaviour->latency, error);
}

bool behaviour_set_work(struct behaviour *behaviour, const char *text, struct error *error)
{
    return read_delay(text, &behaviour->work, error);
}

bool behaviour_set_window(struct behaviour *behaviour, const char *text, struct error *error)
{
    behaviour->meter_kind = index_of(meter_names, METER_KIND_COUNT, text, strlen(text));
    return behaviour->meter_kind != METER_KIND_COUNT ||
           FAIL(error, "'%s' is not a kind of window; write sliding, fixed or bucket", text);
}

static bool read_space_rate(const char *text, struct space_rate *given, struct error *error)
{
    *given = (struct space_rate){.space = ""};
    const char *equals = strchr(text, '=');
    if (equals) {
        const char *bare = text_after(text, "spaces/");
        const char *name = bare ? bare : text;
        if (equals - name < NAME_SIZE)
            text_copy(given->space, (size_t)(equals - name) + 1, name);
        if (!name_is_valid(TARGET_SPACE, given->space))
            return FAIL(error, "'%s' names no space; write it like spaces/AAAA=3/s", text);
    }
    return rate_parse(equals ? equals + 1 : text, &given->rate, error);
}

bool behaviour_add_hidden_limit(struct behaviour *behaviour, const char *text, struct error *error)
{
    return read_space_rate(text, ARRAY_PUSH(&behaviour->hidden_limits.list), error);
}

bool behaviour_add_rival(struct behaviour *behaviour, const char *text, struct error *error)
{
    struct space_rate *rival = ARRAY_PUSH(&behaviour->rivals.list);
    return read_space_rate(text, rival, error) &&
           (rate_per_s(rival->rate) <= MAX_RIVAL_PER_S ||
            FAIL(error, "'%s' is too fast; a rival sends at most %d/s", text, MAX_RIVAL_PER_S));
}

bool behaviour_set_lift_after(struct behaviour *behaviour, const char *text, struct error *error)
{
    return duration_parse(text, &behaviour->lift_after_ms, error) &&
           (behaviour->lift_after_ms || FAIL(error, "'%s' is no time; write it like 90s", text));
}

static bool read_share(const char *text, double *share)
{
    char *end;
    *share = strtod(text, &end);
    if (end != text && strcmp(end, "%") == 0)
        *share /= 100;
    else if (end == text || *end)
        return false;
    return *share >= 0 && *share <= 1;
}

/* One of `space` and `token` is NULL. A token is taken as a URL spells it, and never echoed. */
static bool aim_fault(struct behaviour *behaviour, enum fault fault, const char *space,
                      const char *token, struct error *error)
{
    struct aimed_fault aimed = {.fault = fault,
                                .token = token ? url_decode(token, strlen(token)) : NULL};
    TEXT_COPY(aimed.space, space);
    *ARRAY_PUSH(&behaviour->aimed_faults) = aimed;
    if (token)
        return (aimed.token && *aimed.token) ||
               FAIL(error, "'%s=token:' must be followed by the token", fault_name(fault));
    return name_is_valid(TARGET_SPACE, space) ||
           FAIL(error, "'%s=spaces/%s' names no space", fault_name(fault), space);
}

bool behaviour_set_fault(struct behaviour *behaviour, const char *text, struct error *error)
{
    const size_t length = strcspn(text, "=");
    const enum fault fault = index_of(fault_names, FAULT_COUNT, text, length);
    if (fault == FAULT_NONE)
        return FAIL(error,
                    "'%s' names no fault; there are 500, 503, 429, 401, 403, 404, reset, hang and "
                    "lost",
                    text);
    const char *space = text_after(text + length, "=spaces/");
    const char *token = text_after(text + length, "=token:");
    if (space || token)
        return aim_fault(behaviour, fault, space, token, error);

    double share, *kept = &behaviour->fault_shares[fault];
    if (!text[length] || !read_share(text + length + 1, &share))
        return FAIL(error,
                    "'%s' names no calls; write it like 503=5%%, 503=0.05, 403=spaces/AAAA or "
                    "401=token:TOKEN",
                    text);
    if (*kept > 0 && *kept != share)
        return FAIL(error, "it gives %s two values; give only one", fault_name(fault));
    *kept = share;

    double total = 0;
    for (enum fault each = 0; each < FAULT_COUNT; each++)
        total += behaviour->fault_shares[each];
    return total < 1 + 1e-9 || FAIL(error, "with '%s' the faults come to more than 100%%", text);
}

bool behaviour_set_seed(struct behaviour *behaviour, const char *text, struct error *error)
{
    int64_t seed;
    if (!count_parse(text, &seed, error))
        return false;
    behaviour->seed = (uint64_t)seed;
    return true;
}

bool behaviour_set_max_text(struct behaviour *behaviour, const char *text, struct error *error)
{
    return size_parse(text, &behaviour->max_text_bytes, error) &&
           (behaviour->max_text_bytes ||
            FAIL(error, "'%s' allows no text; write it like 4096", text));
}

bool behaviour_set_max_cards(struct behaviour *behaviour, const char *text, struct error *error)
{
    return count_parse(text, &behaviour->max_cards, error) &&
           (behaviour->max_cards || FAIL(error, "'%s' allows no card; write it like 10", text));
}

void behaviour_release(struct behaviour *behaviour)
{
    free(behaviour->hidden_limits.list.items);
    free(behaviour->rivals.list.items);
    for (size_t i = 0; i < behaviour->aimed_faults.count; i++)
        free(behaviour->aimed_faults.items[i].token);
    free(behaviour->aimed_faults.items);
}

enum fault behaviour_aimed_fault(const struct behaviour *behaviour, const char *space,
                                 const char *credentials)
{
    const char *bearer = text_after(credentials, "Bearer ");
    for (size_t i = 0; i < behaviour->aimed_faults.count; i++) {
        const struct aimed_fault *aimed = &behaviour->aimed_faults.items[i];
        if (aimed->token ? strcmp(aimed->token, bearer ? bearer : credentials) == 0
                         : strcmp(aimed->space, space) == 0)
            return aimed->fault;
    }
    return FAULT_NONE;
}

const struct rate *space_rates_find(const struct space_rates *rates, const char *space)
{
    const struct rate *general = NULL;
    for (size_t i = rates->list.count; i-- > 0;) {
        const struct space_rate *given = &rates->list.items[i];
        if (strcmp(given->space, space) == 0)
            return &given->rate;
        if (!given->space[0] && !general)
            general = &given->rate;
    }
    return general;
}

const char *fault_name(enum fault fault)
{
    return fault == FAULT_NONE ? NULL : fault_names[fault];
}
