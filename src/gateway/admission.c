#include "gateway/admission.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdlib.h>

struct name_use {
    char name[NAME_SIZE];
    int64_t waiting;
    int64_t used_ms;
};

static bool is_within(int64_t count, int64_t limit, const char *what, const char *setting,
                      struct error *error)
{
    return count < limit || FAIL(error, "there are already %" PRId64 " %s; the limit is gateway.%s",
                                 count, what, setting);
}

bool admission_has_room(const struct admission *admission, const struct config *config,
                        const struct place *place, struct error *error)
{
    const struct name_use *space = map_get_text(&admission->spaces, place->space);
    return is_within(admission->waiting, config->gateway.max_waiting, "calls waiting",
                     "max_waiting", error) &&
           (space ? is_within(space->waiting, config->gateway.max_waiting_per_space,
                              "calls waiting for this space", "max_waiting_per_space", error)
                  : !place->space[0] || is_within((int64_t)map_count(&admission->spaces),
                                                  config->gateway.max_spaces, "spaces in use",
                                                  "max_spaces", error)) &&
           (map_get_text(&admission->projects, place->project) ||
            is_within((int64_t)map_count(&admission->projects), config->gateway.max_projects,
                      "projects in use", "max_projects", error));
}

static void count_use(struct map *uses, const char *name, int64_t change, int64_t now_ms)
{
    struct name_use *use = map_get_text(uses, name);
    if (!use) {
        use = mem_zeroed(sizeof *use);
        TEXT_COPY(use->name, name);
        map_put_text(uses, name, use);
    }
    use->waiting += change;
    use->used_ms = now_ms;
}

void admission_count(struct admission *admission, const struct place *place, int64_t change,
                     int64_t now_ms)
{
    admission->waiting += change;
    count_use(&admission->projects, place->project, change, now_ms);
    if (place->space[0])
        count_use(&admission->spaces, place->space, change, now_ms);
}

static void sweep(struct map *uses, int64_t before_ms)
{
    struct name_use *use;
    MAP_EACH (use, uses) {
        if (!use->waiting && use->used_ms < before_ms) {
            map_remove(uses, use->name, strlen(use->name));
            free(use);
        }
    }
}

void admission_sweep(struct admission *admission, int64_t now_ms)
{
    if (now_ms - admission->swept_ms < MS_PER_MINUTE)
        return;
    admission->swept_ms = now_ms;
    sweep(&admission->spaces, now_ms - MS_PER_HOUR);
    sweep(&admission->projects, now_ms - MS_PER_HOUR);
}

void admission_release(struct admission *admission)
{
    map_clear(&admission->spaces, free);
    map_clear(&admission->projects, free);
}
