#include "cli/status_places.h"

#include "store/failures.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_NAMED = 5,
};

struct troubled_place {
    struct target target;
    int64_t calls, urgent;
    bool looks_revoked;
};

void troubled_places_count(struct troubled_places *places, const struct place *place, bool urgent)
{
    const struct target target = place_target(place);
    struct troubled_place *troubled = map_get_text(&places->by_target, target.name);
    if (!troubled) {
        troubled = mem_copy(&(struct troubled_place){.target = target}, sizeof *troubled);
        map_put_text(&places->by_target, target.name, troubled);
    }
    troubled->calls++;
    troubled->urgent += urgent;
}

static int compare_worst_first(const void *left, const void *right)
{
    const struct troubled_place *a = left, *b = right;
    if (!a->urgent != !b->urgent)
        return a->urgent ? -1 : 1;
    if (a->looks_revoked != b->looks_revoked)
        return a->looks_revoked ? -1 : 1;
    if (a->calls != b->calls)
        return a->calls > b->calls ? -1 : 1;
    return strcmp(a->target.name, b->target.name);
}

static void write_remarks(const struct troubled_place *place, FILE *line)
{
    if (place->urgent)
        fprintf(line, " (%" PRId64 " urgent%s)", place->urgent,
                place->looks_revoked ? ", a token looks revoked" : "");
    else if (place->looks_revoked)
        fputs(" (a token looks revoked)", line);
}

void troubled_places_write(const struct troubled_places *places, struct model *model,
                           const struct snapshot *snapshot, bool are_dead, FILE *line)
{
    struct store *store = model_store(model);
    ARRAY(struct troubled_place) sorted = {0};
    struct troubled_place *place;
    MAP_EACH (place, &places->by_target) {
        place->looks_revoked =
            are_dead && failures_show_revocation(
                            store, subject_find(store, &place->target, NULL).id, snapshot->at_ms);
        *ARRAY_PUSH(&sorted) = *place;
    }
    if (sorted.count)
        qsort(sorted.items, sorted.count, sizeof *sorted.items, compare_worst_first);
    for (size_t i = 0; i < sorted.count && i < MAX_NAMED; i++) {
        if (sorted.count > 1)
            fprintf(line, "%s %" PRId64, i ? "," : ":", sorted.items[i].calls);
        fprintf(line, " in %s", snapshot_title(model, snapshot, &sorted.items[i].target));
        write_remarks(&sorted.items[i], line);
    }
    if (sorted.count > MAX_NAMED)
        fprintf(line, ", and the rest in %s",
                count_of((int64_t)sorted.count - MAX_NAMED, "more space").text);
    free(sorted.items);
}

void troubled_places_release(struct troubled_places *places)
{
    map_clear(&places->by_target, free);
}
