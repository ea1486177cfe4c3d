/* Where a call goes, and the targets that an operator can name. */
#pragma once

#include "base/error.h"
#include "chat/names.h"

#include <stddef.h>

enum {
    TARGET_SIZE = sizeof "projects/" + NAME_SIZE,
};

/* Bare names, without "projects/" or "spaces/". A call with no space has an empty one. */
struct place {
    char project[NAME_SIZE];
    char space[NAME_SIZE];
};

enum target_kind {
    TARGET_ALL,
    TARGET_PROJECT,
    TARGET_SPACE,
    TARGET_KIND_COUNT,
};

/* "all", "projects/NAME" or "spaces/ID". */
struct target {
    char name[TARGET_SIZE];
};

bool name_is_valid(enum target_kind kind, const char *name);

struct target target_of(enum target_kind kind, const char *bare_name);
/* The name is empty if `kind` is TARGET_SPACE and the place has none. */
struct target target_at(enum target_kind kind, const struct place *place);
/* Its space or, if it has none, its project. */
struct target place_target(const struct place *place);
bool target_parse(const char *text, struct target *target, struct error *error);
enum target_kind target_kind(const struct target *target);
/* Empty for "all". */
const char *target_bare_name(const struct target *target);
bool target_covers(const struct target *target, const struct place *place);
bool target_equals(const struct target *a, const struct target *b);
