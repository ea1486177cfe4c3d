#include "model/failure_stream.h"

#include "base/clock.h"
#include "model/lateness.h"
#include "store/tally.h"

#include <stdlib.h>

/* Attempts and deaths are read in order. The rest are sorted here, and put in between them. */
struct failure_stream {
    int64_t from_ms, to_ms;
    ARRAY(struct failure) others;
    size_t next;
    failure_visitor *visit;
    void *context;
};

static void gather(void *context, const struct failure *failure)
{
    struct failure_stream *stream = context;
    struct failure cut = *failure;
    cut.at_ms = max_i64(cut.at_ms, stream->from_ms);
    cut.until_ms = min_i64(cut.until_ms, stream->to_ms);
    if (cut.at_ms <= cut.until_ms)
        *ARRAY_PUSH(&stream->others) = cut;
}

static void gather_late_call(void *stream, const struct call_wait *wait, int64_t late_ms)
{
    gather(stream, &(struct failure){.at_ms = late_ms,
                                     .until_ms = wait->to_ms,
                                     .ending.cause = CAUSE_BACKLOG,
                                     .project_id = wait->project_id,
                                     .space_id = wait->space_id,
                                     .call_id = wait->call_id,
                                     .waited_from_ms = wait->from_ms,
                                     .sender_id = wait->sender_id,
                                     .retried = wait->retried});
}

struct downtime {
    struct failure_stream *stream;
    struct failure failure;
};

static void gather_waiting(void *context, const struct subject *subject, const struct tally *tally)
{
    const struct downtime *downtime = context;
    const enum target_kind kind = target_kind(&subject->target);
    struct failure failure = downtime->failure;
    failure.project_id = kind == TARGET_PROJECT ? subject->id : 0;
    failure.space_id = kind == TARGET_SPACE ? subject->id : 0;
    failure.waiting = tally->calls[OUTCOME_WAITING];
    if (failure.waiting && kind != TARGET_ALL)
        gather(downtime->stream, &failure);
}

static void gather_downtime(struct store *store, struct failure_stream *stream,
                            const struct run *run, int64_t up_ms)
{
    /* A crash leaves tallies that are a little newer than the last heartbeat. */
    const int64_t at_ms = max_i64(min_i64(run->seen_ms + MS_PER_MINUTE, up_ms - 1), run->seen_ms);
    const struct target everything = target_of(TARGET_ALL, "");
    struct tally all, before;
    const struct subject subject = subject_find(store, &everything, &all);
    if (all.at_ms > at_ms)
        tally_at(store, &subject, at_ms, &all);
    tally_at(store, &subject, run->seen_ms, &before);

    /* An operator may have dropped calls since. */
    const bool fewer = all.calls[OUTCOME_DROPPED] > before.calls[OUTCOME_DROPPED];
    struct downtime downtime = {
        stream,
        {.at_ms = run->seen_ms,
         .until_ms = max_i64(up_ms, run->seen_ms),
         .ending = {.cause = CAUSE_GATEWAY_DOWN, .reason = run->stopped ? END_NONE : END_UNKNOWN},
         .waiting = (fewer ? before : all).calls[OUTCOME_WAITING]},
    };
    if (downtime.failure.waiting || !run->stopped)
        gather(stream, &downtime.failure);
    if (downtime.failure.waiting)
        subjects_each(store, run->seen_ms, fewer ? run->seen_ms : at_ms, gather_waiting, &downtime);
}

static void gather_downtimes(struct model *model, struct failure_stream *stream)
{
    struct store *store = model_store(model);
    const struct present present = model_present(model);
    struct runs runs = {0};
    runs_read(store, min_i64(run_at(store, stream->from_ms).seen_ms, stream->from_ms), NEVER,
              &runs);
    for (size_t i = 0; i < runs.list.count && runs.list.items[i].seen_ms <= stream->to_ms; i++) {
        const struct run *run = &runs.list.items[i];
        const bool alive = present.record.origin == ORIGIN_GATEWAY
                               ? present.running || present.hung
                               : run->seen_ms + SAMPLE_STEP_MS >= present.now_ms;
        if (i + 1 < runs.list.count)
            gather_downtime(store, stream, run, run[1].started_ms);
        else if (!alive)
            gather_downtime(store, stream, run, NEVER);
    }
    free(runs.list.items);
}

static int compare_oldest_first(const void *left, const void *right)
{
    const struct failure *a = left, *b = right;
    const int64_t later = a->at_ms != b->at_ms             ? a->at_ms - b->at_ms
                          : a->space_id != b->space_id     ? a->space_id - b->space_id
                          : a->project_id != b->project_id ? a->project_id - b->project_id
                                                           : a->call_id - b->call_id;
    return (later > 0) - (later < 0);
}

static void pass_others_before(struct failure_stream *stream, int64_t at_ms)
{
    while (stream->next < stream->others.count && stream->others.items[stream->next].at_ms < at_ms)
        stream->visit(stream->context, &stream->others.items[stream->next++]);
}

static void pass_on(void *context, const struct failure *failure)
{
    struct failure_stream *stream = context;
    pass_others_before(stream, failure->at_ms);
    stream->visit(stream->context, failure);
}

void failure_stream_read(struct model *model, int64_t from_ms, int64_t to_ms,
                         failure_visitor *visit, void *context)
{
    struct failure_stream stream = {
        .from_ms = from_ms, .to_ms = to_ms, .visit = visit, .context = context};
    if (from_ms > to_ms)
        return;
    gather_downtimes(model, &stream);
    lateness_scan(model, from_ms, to_ms, gather_late_call, &stream);
    failures_scan_relayed(model_store(model), from_ms, to_ms, gather, &stream);
    if (stream.others.count)
        qsort(stream.others.items, stream.others.count, sizeof(struct failure),
              compare_oldest_first);
    failures_scan(model_store(model), from_ms, to_ms, pass_on, &stream);
    pass_others_before(&stream, NEVER);
    free(stream.others.items);
}
