#include "model/detail.h"

#include <stdlib.h>

enum {
    MAX_ATTEMPTS = 1000,
};

const int detail_percentiles[PERCENTILE_COUNT] = {50, 90, 99};

struct detail_reading {
    const struct snapshot *snapshot;
    const struct row *row;
    struct detail *detail;
};

static void count_usage(struct detail *detail, struct usage added)
{
    detail->usage_total += added.count;
    for (size_t i = 0; i < detail->usages.count; i++) {
        struct usage *usage = &detail->usages.items[i];
        if (usage->method == added.method && target_equals(&usage->other, &added.other) &&
            strcmp(usage->sender.text, added.sender.text) == 0) {
            usage->count += added.count;
            return;
        }
    }
    *ARRAY_PUSH(&detail->usages) = added;
}

/* A flood's calls mostly wait, so attempts would not show who sends it. */
static void count_caller(void *detail, const struct stored_call *call, int64_t count)
{
    count_usage(detail, (struct usage){target_at(TARGET_PROJECT, &call->facts.place),
                                       call->facts.method, count, call->details.sender});
}

static bool read_attempt(void *context, const struct stored_call *call,
                         const struct stored_attempt *recorded)
{
    const struct detail_reading *reading = context;
    const bool of_space = target_kind(&reading->row->subject.target) == TARGET_SPACE;
    struct recent_attempt *recent = ARRAY_PUSH(&reading->detail->attempts);
    *recent = (struct recent_attempt){
        .call_id = call->id,
        .wait_ms = recorded->sent_ms - call->accepted_ms,
        .attempt = attempt_as_of(recorded, reading->snapshot->at_ms, &reading->snapshot->run),
        .method = call->facts.method,
        .other = target_at(of_space ? TARGET_PROJECT : TARGET_SPACE, &call->facts.place),
    };
    recent->story = attempt_story(&recent->attempt);
    recent->attempt.detail = NULL;
    if (!of_space)
        count_usage(reading->detail, (struct usage){recent->other, recent->method, 1, {""}});
    return reading->detail->attempts.count < MAX_ATTEMPTS;
}

static int compare_ascending(const void *a, const void *b)
{
    const int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static int compare_busiest_first(const void *a, const void *b)
{
    const struct usage *first = a, *second = b;
    const int busier = compare_ascending(&second->count, &first->count);
    const int by_name = strcmp(first->other.name, second->other.name);
    if (busier || by_name)
        return busier ? busier : by_name;
    const int by_sender = strcmp(first->sender.text, second->sender.text);
    return by_sender ? by_sender : strcmp(first->method, second->method);
}

static struct spread spread_of(int64_t *values_ms, size_t count)
{
    struct spread spread = {.count = count};
    qsort(values_ms, count, sizeof *values_ms, compare_ascending);
    for (size_t i = 0; count && i < PERCENTILE_COUNT; i++)
        spread.percentiles_ms[i] = values_ms[(count * (size_t)detail_percentiles[i] - 1) / 100];
    return spread;
}

/* A call's wait is counted once, at the attempt that delivered it. */
static void add_spreads(struct detail *detail, bool waits_known)
{
    int64_t latencies_ms[MAX_ATTEMPTS], waits_ms[MAX_ATTEMPTS];
    size_t latencies = 0, waits = 0;
    for (size_t i = 0; i < detail->attempts.count; i++) {
        const struct recent_attempt *recent = &detail->attempts.items[i];
        if (recent->attempt.latency_ms >= 0)
            latencies_ms[latencies++] = recent->attempt.latency_ms;
        if (waits_known && recent->attempt.status / 100 == 2)
            waits_ms[waits++] = recent->wait_ms;
    }
    detail->latency = spread_of(latencies_ms, latencies);
    detail->wait = spread_of(waits_ms, waits);
}

static bool read_rung(void *context, const struct stored_call *call,
                      const struct stored_attempt *recorded)
{
    (void)call;
    const struct detail_reading *reading = context;
    struct ladder *ladder = &reading->detail->ladder;
    const int32_t wanted = reading->row->lane_status.backoff_number - (int32_t)ladder->count;
    const struct backoff backoff =
        attempt_as_of(recorded, reading->snapshot->at_ms, &reading->snapshot->run).backoff;
    if (backoff.number == wanted)
        ladder->rungs[ladder->count++] = backoff;
    return ladder->count < MAX_RUNGS && (backoff.number != wanted || wanted > 1);
}

static void add_ladder(struct model *model, struct detail_reading *reading)
{
    const struct snapshot *snapshot = reading->snapshot;
    const int64_t longest_ms = snapshot->config->retry.max_backoff_ms;
    const int64_t next_ms = (int64_t)MS_PER_S
                            << min_i64(reading->row->lane_status.backoff_number, 32);
    struct ladder *ladder = &reading->detail->ladder;
    ladder->next_min_ms = min_i64(next_ms, longest_ms);
    ladder->next_max_ms = min_i64(next_ms + MAX_JITTER_MS, longest_ms);
    failures_of_subject(model_store(model), &reading->row->subject,
                        snapshot->at_ms - MAX_RUNGS * (longest_ms + MS_PER_MINUTE), snapshot->at_ms,
                        read_rung, reading);
}

void detail_read(struct model *model, const struct snapshot *snapshot, const struct row *row,
                 int64_t span_ms, struct detail *detail)
{
    struct detail_reading reading = {snapshot, row, detail};
    detail->attempts.count = detail->usages.count = 0;
    detail->usage_total = 0;
    detail->ladder = (struct ladder){0};

    /* The search starts from the row's last change, which may be far behind others' traffic. */
    struct tally tally;
    tally_at(model_store(model), &row->subject, snapshot->at_ms + SAMPLE_STEP_MS - 1, &tally);
    attempts_of_subject(model_store(model), &row->subject, snapshot->at_ms - span_ms,
                        min_i64(tally.at_ms, snapshot->at_ms), read_attempt, &reading);
    if (target_kind(&row->subject.target) == TARGET_SPACE) {
        const int64_t oldest_ms = row->lane_status.oldest_ms;
        callers_of_space(model_store(model), &row->subject, oldest_ms ? oldest_ms : snapshot->at_ms,
                         snapshot->at_ms - span_ms, min_i64(tally.at_ms, snapshot->at_ms),
                         count_caller, detail);
    }
    if (detail->usages.count)
        qsort(detail->usages.items, detail->usages.count, sizeof *detail->usages.items,
              compare_busiest_first);
    add_spreads(detail, !snapshot->present.record.from_logs);
    if (row->lane_status.backoff_number)
        add_ladder(model, &reading);
}

void detail_release(struct detail *detail)
{
    free(detail->attempts.items);
    free(detail->usages.items);
    *detail = (struct detail){0};
}
