#include "cli/status_check.h"

#include "base/timestamp.h"
#include "cli/output.h"
#include "cli/status_places.h"
#include "model/key_warning.h"
#include "model/lateness.h"
#include "model/notice_failures.h"
#include "store/db/disk.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

struct late_calls {
    const struct target *target;
    int64_t at_ms, count, urgent;
    struct call_wait oldest;
    struct troubled_places places;
};

static void count_late_call(void *context, const struct call_wait *wait, int64_t late_ms)
{
    (void)late_ms;
    struct late_calls *late = context;
    if (wait->to_ms <= late->at_ms || !target_covers(late->target, &wait->place))
        return;
    late->urgent += wait->urgent;
    troubled_places_count(&late->places, &wait->place, wait->urgent);
    if (!late->count++ || wait->from_ms < late->oldest.from_ms)
        late->oldest = *wait;
}

struct dead_calls {
    const struct target *target;
    struct troubled_places places;
    int64_t count;
};

static bool count_dead_call(void *context, const struct stored_call *call,
                            const struct death *death)
{
    (void)death;
    struct dead_calls *dead = context;
    if (target_covers(dead->target, &call->facts.place)) {
        troubled_places_count(&dead->places, &call->facts.place, call->details.urgent);
        dead->count++;
    }
    return true;
}

static void write_dead_calls(struct model *model, const struct snapshot *snapshot,
                             const struct target *target, int64_t sampled, FILE *line)
{
    /* The latest sample can count a death that came a moment after the sample's time. */
    const int64_t at_ms = snapshot->at_ms == snapshot->present.at_ms ? NEVER - 1 : snapshot->at_ms;
    struct dead_calls dead = {.target = target};
    deaths_up_to(model_store(model), at_ms, at_ms, count_dead_call, &dead);
    fputs(count_of(max_i64(sampled, dead.count), "dead call").text, line);
    troubled_places_write(&dead.places, model, snapshot, true, line);
    troubled_places_release(&dead.places);
}

/* Empty if nothing is wrong with it. */
static struct phrase gateway_fault(struct store *store, const struct snapshot *snapshot)
{
    const struct disk_room room = disk_recorded(store);
    if (snapshot_is_live(snapshot) && room.free_bytes < room.reserve_bytes)
        return phrase_of("disk nearly full, so queued calls are turned away");
    if (snapshot->running)
        return phrase_of("%s", "");
    if (!snapshot->run.started_ms)
        return phrase_of("no gateway has run");
    return phrase_of("gateway %s since %s", snapshot->silent ? "not recording" : "down",
                     timestamp_local(snapshot->run.seen_ms, "%F %T").text);
}

/* Writes what goes before the next problem, and gives the line. */
static FILE *next_problem(FILE *line, bool *healthy)
{
    fputs(*healthy ? "PROBLEM: " : "; ", line);
    *healthy = false;
    return line;
}

static char *line_of(struct model *model, const struct snapshot *snapshot,
                     const struct target *target, bool *healthy)
{
    struct store *store = model_store(model);
    struct late_calls late = {.target = target, .at_ms = snapshot->at_ms};
    lateness_scan(model, snapshot->at_ms, snapshot->at_ms, count_late_call, &late);
    struct tally tally;
    const struct subject subject = subject_find(store, target, NULL);
    tally_at(store, &subject, snapshot->at_ms, &tally);

    char *text;
    size_t size;
    FILE *line = mem_checked(open_memstream(&text, &size));
    *healthy = true;
    const struct phrase fault = gateway_fault(store, snapshot);
    if (*fault.text)
        fputs(fault.text, next_problem(line, healthy));
    const char *key_fault = key_warning(store, snapshot);
    if (key_fault)
        fputs(key_fault, next_problem(line, healthy));
    if (late.count) {
        const struct target worst = place_target(&late.oldest.place);
        fprintf(next_problem(line, healthy), "%s%s, the oldest waiting for %s in %s",
                count_of(late.count, "late call").text,
                late.urgent ? phrase_of(" (%" PRId64 " urgent)", late.urgent).text : "",
                duration_brief(snapshot->at_ms - late.oldest.from_ms).text,
                snapshot_title(model, snapshot, &worst));
    }
    if (map_count(&late.places.by_target) > 1) {
        fputs("; late", line);
        troubled_places_write(&late.places, model, snapshot, false, line);
    }
    troubled_places_release(&late.places);
    if (tally.calls[OUTCOME_DEAD])
        write_dead_calls(model, snapshot, target, tally.calls[OUTCOME_DEAD],
                         next_problem(line, healthy));
    const struct destination_states destinations = notice_failures_read(store, snapshot);
    for (enum destination each = 0; each < DESTINATION_COUNT; each++) {
        const struct sentence failure = notice_failure_story(&destinations, each);
        if (*failure.text)
            fputs(failure.text, next_problem(line, healthy));
    }
    if (*healthy)
        fprintf(line, "OK: gateway up, %s waiting, none late or dead",
                count_of(tally.calls[OUTCOME_WAITING], "call").text);
    fclose(line);
    return text;
}

enum exit_status status_check(struct model *model, int64_t at_ms, const struct target *target,
                              struct error *error)
{
    struct snapshot snapshot = {0};
    bool healthy = false;
    store_begin_read(model_store(model));
    char *line = snapshot_skim(model, at_ms, &snapshot, error)
                     ? line_of(model, &snapshot, target, &healthy)
                     : NULL;
    const bool read = store_end(model_store(model), error) && line;
    if (read) {
        output_line("%s", line);
        *error = (struct error){""};
    }
    free(line);
    snapshot_release(&snapshot);
    return read && healthy ? EXIT_DONE : EXIT_FAILED;
}
