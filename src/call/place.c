#include "call/place.h"

#include "base/text.h"

#include <string.h>

static const char *const prefixes[TARGET_KIND_COUNT] = {"all", "projects/", "spaces/"};

bool name_is_valid(enum target_kind kind, const char *name)
{
    return kind == TARGET_PROJECT ? project_name_is_valid(name) : space_name_is_valid(name);
}

struct target target_of(enum target_kind kind, const char *bare_name)
{
    struct target target = {""};
    char *end = stpcpy(target.name, prefixes[kind]);
    if (kind != TARGET_ALL)
        text_copy(end, NAME_SIZE, bare_name);
    return target;
}

struct target target_at(enum target_kind kind, const struct place *place)
{
    if (kind == TARGET_SPACE && !place->space[0])
        return (struct target){""};
    return target_of(kind, kind == TARGET_SPACE ? place->space : place->project);
}

struct target place_target(const struct place *place)
{
    return target_at(place->space[0] ? TARGET_SPACE : TARGET_PROJECT, place);
}

bool target_parse(const char *text, struct target *target, struct error *error)
{
    for (enum target_kind kind = 0; kind < TARGET_KIND_COUNT; kind++) {
        const char *bare_name = text_after(text, prefixes[kind]);
        if (bare_name && (kind == TARGET_ALL ? !*bare_name : name_is_valid(kind, bare_name))) {
            *target = target_of(kind, bare_name);
            return true;
        }
    }
    return FAIL(error,
                "'%s' is not a target; write all, spaces/ID, projects/NAME or a space's label",
                text);
}

enum target_kind target_kind(const struct target *target)
{
    return target->name[0] == 's'   ? TARGET_SPACE
           : target->name[0] == 'p' ? TARGET_PROJECT
                                    : TARGET_ALL;
}

const char *target_bare_name(const struct target *target)
{
    const char *slash = strchr(target->name, '/');
    return slash ? slash + 1 : "";
}

bool target_covers(const struct target *target, const struct place *place)
{
    const enum target_kind kind = target_kind(target);
    return kind == TARGET_ALL || strcmp(target_bare_name(target),
                                        kind == TARGET_SPACE ? place->space : place->project) == 0;
}

bool target_equals(const struct target *a, const struct target *b)
{
    return strcmp(a->name, b->name) == 0;
}
