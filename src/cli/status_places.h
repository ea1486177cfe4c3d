/* Where calls are late or dead, in words for `status --check`. */
#pragma once

#include "model/snapshot.h"

#include <stdio.h>

/* Start it as {0}. */
struct troubled_places {
    struct map by_target;
};

void troubled_places_count(struct troubled_places *places, const struct place *place, bool urgent);
/*
 * Writes " in ops (1 urgent)" or ": 3 in ops, 1 in spaces/AAAA", the worst first. For dead calls it
 * also says where a token looks revoked. Needs a transaction.
 */
void troubled_places_write(const struct troubled_places *places, struct model *model,
                           const struct snapshot *snapshot, bool are_dead, FILE *line);
void troubled_places_release(struct troubled_places *places);
