#include "gateway/admission.h"

#include "base/clock.h"

#include <inttypes.h>
#include <stdlib.h>

/* What one space or project has. */
struct share {
    char name[NAME_SIZE];
    struct amounts amounts;
    struct share *first_project; /* of a space */
    int64_t used_ms;
};

static bool is_crowded_by_another(const struct admission *admission, enum resource resource,
                                  const struct place *place, int64_t crowd)
{
    const struct share *space = admission->largest_space[resource];
    const struct share *project = admission->largest_project[resource];
    if (space && space->amounts.of[resource] >= crowd)
        return strcmp(space->name, place->space) != 0;
    return project && project->amounts.of[resource] >= crowd &&
           strcmp(project->name, place->project) != 0;
}

bool admission_is_crowded_by_another(const struct admission *admission, const struct place *place)
{
    return is_crowded_by_another(admission, RESOURCE_WAITING, place,
                                 admission->total.of[RESOURCE_WAITING] / 2 + 1);
}

static bool is_full(int64_t count, const char *what, const char *setting, struct error *error)
{
    return FAIL(error, "there are already %" PRId64 " %s; the limit is gateway.%s", count, what,
                setting);
}

bool admission_has_room(const struct admission *admission, const struct config *config,
                        int64_t max_connections, const struct place *place, int64_t body_bytes,
                        struct error *error)
{
    const struct share *space = map_get_text(&admission->spaces, place->space);
    const struct {
        enum resource resource;
        int64_t wanted, limit;
        const char *what, *setting;
    } checks[] = {
        {RESOURCE_HELD, 1, config->gateway.max_held, "callers waiting", "max_held"},
        {RESOURCE_HELD, 1, max_connections, "callers waiting",
         "max_connections, or half of the open-file limit"},
        {RESOURCE_HELD_BYTES, body_bytes, config->gateway.max_held_bytes,
         "bytes of waiting requests", "max_held_bytes"},
        {RESOURCE_WAITING, 1, config->gateway.max_waiting, "calls waiting", "max_waiting"},
        {RESOURCE_SPACES, !space && place->space[0], config->gateway.max_spaces, "spaces in use",
         "max_spaces"},
    };
    for (size_t i = 0; i < COUNT_OF(checks); i++) {
        const int64_t used = admission->total.of[checks[i].resource], limit = checks[i].limit;
        const int64_t excess = used + checks[i].wanted - limit;
        if (checks[i].wanted && excess > 0 &&
            (excess > limit / 4 ||
             !is_crowded_by_another(admission, checks[i].resource, place, limit / 2)))
            return is_full(used, checks[i].what, checks[i].setting, error);
    }

    if (space && space->amounts.of[RESOURCE_WAITING] >= config->gateway.max_waiting_per_space)
        return is_full(space->amounts.of[RESOURCE_WAITING], "calls waiting for this space",
                       "max_waiting_per_space", error);
    const int64_t projects = (int64_t)map_count(&admission->projects);
    return projects < config->gateway.max_projects ||
           map_get_text(&admission->projects, place->project) ||
           is_full(projects, "projects in use", "max_projects", error);
}

static struct share *share_of(struct map *shares, const char *name)
{
    struct share *share = map_get_text(shares, name);
    if (!share) {
        share = mem_zeroed(sizeof *share);
        TEXT_COPY(share->name, name);
        map_put_text(shares, name, share);
    }
    return share;
}

/* Whoever fills a limit is the last to grow, so the largest need not be found again as one shrinks.
 */
static void add(struct share *share, struct share **largest, struct amounts change, int64_t now_ms)
{
    share->used_ms = now_ms;
    for (size_t i = 0; i < RESOURCE_COUNT; i++) {
        share->amounts.of[i] += change.of[i];
        if (!largest[i] || share->amounts.of[i] > largest[i]->amounts.of[i])
            largest[i] = share;
    }
}

void admission_count(struct admission *admission, const struct place *place, struct amounts change,
                     int64_t now_ms)
{
    struct share *project = share_of(&admission->projects, place->project);
    if (place->space[0]) {
        struct share *space = share_of(&admission->spaces, place->space);
        add(space, admission->largest_space, change, now_ms);
        change.of[RESOURCE_SPACES] = !space->first_project;
        if (!space->first_project)
            space->first_project = project;
    }
    add(project, admission->largest_project, change, now_ms);
    for (size_t i = 0; i < RESOURCE_COUNT; i++)
        admission->total.of[i] += change.of[i];
}

static void sweep(struct admission *admission, struct map *shares, struct share **largest,
                  int64_t before_ms)
{
    struct share *share;
    MAP_EACH (share, shares) {
        if (share->used_ms >= before_ms || share->amounts.of[RESOURCE_WAITING] ||
            share->amounts.of[RESOURCE_SPACES])
            continue;
        if (share->first_project) {
            share->first_project->amounts.of[RESOURCE_SPACES]--;
            admission->total.of[RESOURCE_SPACES]--;
        }
        for (size_t i = 0; i < RESOURCE_COUNT; i++)
            largest[i] = largest[i] == share ? NULL : largest[i];
        map_remove(shares, share->name, strlen(share->name));
        free(share);
    }
}

void admission_sweep(struct admission *admission, int64_t now_ms)
{
    if (now_ms - admission->swept_ms < MS_PER_MINUTE)
        return;
    admission->swept_ms = now_ms;
    sweep(admission, &admission->spaces, admission->largest_space, now_ms - MS_PER_HOUR);
    sweep(admission, &admission->projects, admission->largest_project, now_ms - MS_PER_HOUR);
}

void admission_release(struct admission *admission)
{
    map_clear(&admission->spaces, free);
    map_clear(&admission->projects, free);
}
