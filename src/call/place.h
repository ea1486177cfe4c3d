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

/* A map key with no padding, so that a lookup among thousands misses the cache less often. */
struct place_key {
    size_t size;
    char bytes[sizeof(struct place) + 16];
};

/* `rest` tells apart the things at one place, in 16 bytes at most. */
void place_key_set(struct place_key *key, const struct place *place, const void *rest,
                   size_t rest_size);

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
