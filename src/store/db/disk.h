/* The disk under a gateway's database: its room, and a note for when it takes no commits. */
#pragma once

#include "call/ids.h"
#include "store/db/store.h"

struct disk_room {
    int64_t free_bytes;
    int64_t reserve_bytes; /* with less free than this, queued calls are turned away */
};

static inline bool disk_is_nearly_full(struct disk_room room)
{
    return room.free_bytes < room.reserve_bytes;
}

/* The reserve is the one wanted, or on a small disk a third of all that the database could have. */
struct disk_room disk_measure(struct store *store, int64_t wanted_reserve_bytes);
/*
 * Keeps the write-ahead log to a part of the reserve. It also holds half as much room again, in
 * case another program fills the disk, and a commit that fails releases that.
 */
void disk_keep_reserve(struct store *store, struct disk_room room);
/* With the latest run. */
void disk_record(struct store *store, struct disk_room room);
/* As last recorded; all 0 if it never was. */
struct disk_room disk_recorded(struct store *store);

/*
 * Notes in a file beside the database that these calls were answered 503, although their commit may
 * yet succeed. The disk has stalled, so a thread of its own writes the file, and never syncs.
 */
void disk_note_withdrawn(const char *db_path, const struct call_ids *withdrawn);
/* Adds the ids of that file, if there is such a file. */
void disk_read_withdrawn(const char *db_path, struct call_ids *withdrawn);
void disk_forget_withdrawn(const char *db_path);
