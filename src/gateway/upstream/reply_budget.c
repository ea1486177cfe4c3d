#include "gateway/upstream/reply_budget.h"

#include "base/mem.h"

#include <stdlib.h>

enum {
    /* Only what a reply has beyond this is counted, so that downloads cannot fail a write. */
    SMALL_REPLY_BYTES = 256 * 1024,
    /* Other spaces may add this part of the limit, and other projects as much again. */
    HEADROOM_DIVISOR = 8,
};

struct reply_share {
    struct target target;
    int64_t bytes;
};

struct reply_piece {
    struct reply_budget *budget;
    struct reply_share *space, *project; /* the first is NULL for a call with no space */
    char bytes[];
};

static int64_t held_bytes(const struct reply_budget *budget, struct target target)
{
    const struct reply_share *share = map_get_text(&budget->shares, target.name);
    return share ? share->bytes : 0;
}

static bool has_room(const struct reply_budget *budget, int64_t limit_bytes,
                     const struct place *place, int64_t size)
{
    const int64_t headroom_bytes = limit_bytes / HEADROOM_DIVISOR;
    if (held_bytes(budget, place_target(place)) + size > headroom_bytes)
        return budget->bytes + size <= limit_bytes;
    if (held_bytes(budget, target_at(TARGET_PROJECT, place)) + size > headroom_bytes)
        return budget->bytes + size <= limit_bytes + headroom_bytes;
    return budget->bytes + size <= limit_bytes + 2 * headroom_bytes;
}

static struct reply_share *charge(struct reply_budget *budget, struct target target, size_t size)
{
    struct reply_share *share = map_get_text(&budget->shares, target.name);
    if (!share) {
        share = mem_zeroed(sizeof *share);
        share->target = target;
        map_put_text(&budget->shares, target.name, share);
    }
    share->bytes += (int64_t)size;
    return share;
}

static void refund(struct reply_budget *budget, struct reply_share *share, size_t size)
{
    share->bytes -= (int64_t)size;
    if (share->bytes)
        return;
    map_remove(&budget->shares, share->target.name, strlen(share->target.name));
    free(share);
}

static void release_piece(const void *bytes, size_t size, void *context)
{
    (void)bytes;
    struct reply_piece *piece = context;
    piece->budget->bytes -= (int64_t)size;
    if (piece->space)
        refund(piece->budget, piece->space, size);
    refund(piece->budget, piece->project, size);
    free(piece);
}

bool reply_budget_add(struct reply_budget *budget, int64_t limit_bytes, const struct place *place,
                      struct evbuffer *body, const char *bytes, size_t size)
{
    if (!size || evbuffer_get_length(body) + size <= SMALL_REPLY_BYTES)
        return evbuffer_add(body, bytes, size) == 0;
    if (!has_room(budget, limit_bytes, place, (int64_t)size))
        return false;

    struct reply_piece *piece = mem_zeroed(sizeof *piece + size);
    piece->budget = budget;
    piece->space = place->space[0] ? charge(budget, target_at(TARGET_SPACE, place), size) : NULL;
    piece->project = charge(budget, target_at(TARGET_PROJECT, place), size);
    memcpy(piece->bytes, bytes, size);
    budget->bytes += (int64_t)size;
    if (evbuffer_add_reference(body, piece->bytes, size, release_piece, piece) == 0)
        return true;
    release_piece(piece->bytes, size, piece);
    return false;
}
