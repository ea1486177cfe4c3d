#include "engine/gate.h"

#include <stdlib.h>

struct gate *gate_new(const struct gate_key *key)
{
    struct gate *gate = mem_zeroed(sizeof *gate);
    gate->key = *key;
    gate->next_us = gate->last_sent_us = gate->claimed_until_us = -NEVER;
    gate->backoff.until_us = gate->learner.remembered_us = -NEVER;
    return gate;
}

void gate_free(void *gate)
{
    free(((struct gate *)gate)->window.starts_us.items);
    heap_release(&((struct gate *)gate)->waiting);
    heap_release(&((struct gate *)gate)->backlogs);
    free(gate);
}

static void put_off(struct opening *opening, int64_t until_us, enum hold_kind kind)
{
    if (until_us > opening->at_us)
        *opening = (struct opening){until_us, kind};
}

struct opening gate_opening(const struct gate *gate, const void *lane, int64_t now_us)
{
    struct opening opening = {now_us, HOLD_NONE};
    if (gate->backoff.number) {
        put_off(&opening, gate->backoff.probe ? NEVER : gate->backoff.until_us, HOLD_BACKOFF);
    } else {
        const double learned_per_s = gate_learned_per_s(gate, now_us);
        if (learned_per_s > 0)
            put_off(&opening, gate->last_sent_us + (int64_t)(US_PER_S / learned_per_s),
                    HOLD_LEARNED);
    }
    put_off(&opening, window_opens_us(&gate->window), gate->hold.kind);
    put_off(&opening, gate->next_us - gate->burst_us, gate->hold.kind);
    if (gate->claimant != lane)
        put_off(&opening, gate->claimed_until_us, gate->hold.kind);
    return opening;
}

void gate_pass(struct gate *gate, int64_t now_us)
{
    gate->last_sent_us = now_us;
    gate->claimed_until_us = -NEVER;
    if (gate->spacing_us)
        gate->next_us = max_i64(gate->next_us, now_us) + gate->spacing_us;
}

int64_t gate_patience_us(const struct gate *gate)
{
    return gate->spacing_us ? gate->spacing_us : min_i64(gate->window.length_us, US_PER_S);
}

int64_t gate_pace_us(const struct gate *gate, int64_t now_us)
{
    const double learned_per_s = gate_learned_per_s(gate, now_us);
    if (learned_per_s > 0)
        return (int64_t)(US_PER_S / learned_per_s);
    return gate->window.limit ? gate->window.length_us / gate->window.limit : gate->spacing_us;
}

double gate_quota_per_s(const struct gate *gate)
{
    return (double)gate->window.limit * US_PER_S / (double)gate->window.length_us;
}

double gate_learned_per_s(const struct gate *gate, int64_t now_us)
{
    return gate->learner.learned.runs
               ? learner_pace_per_s(&gate->learner, gate_quota_per_s(gate), now_us)
               : 0;
}

bool gate_is_idle(const struct gate *gate, int64_t now_us)
{
    return !gate->users && window_empty_us(&gate->window) <= now_us &&
           (!gate->spacing_us || gate->next_us <= now_us) &&
           (!gate->backoff.number || gate->backoff.until_us + BACKOFF_MEMORY_US <= now_us) &&
           gate->learner.remembered_us <= now_us;
}
