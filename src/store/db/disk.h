/* The disk under a gateway's database: free room, and a note for when commits fail. */
#pragma once

#include "call/ids.h"
#include "store/db/store.h"

struct disk_room {
    int64_t free_bytes;
    int64_t reserve_bytes; /* with less room free, queued calls are turned away */
};

static inline bool disk_is_nearly_full(struct disk_room room)
{
    return room.free_bytes < room.reserve_bytes;
}

/*
 * Measures the free room. The reserve is `wanted_reserve_bytes`, or on a small disk a third of the
 * size that the database could reach.
 */
struct disk_room disk_measure(struct store *store, int64_t wanted_reserve_bytes);
/*
 * Limits the write-ahead log to a part of the reserve. Also holds spare room, in case another
 * program fills the disk; a failed commit releases the spare room.
 */
void disk_keep_reserve(struct store *store, struct disk_room room);
/* Records the room in the latest run's row. */
void disk_record(struct store *store, struct disk_room room);
/* Returns the room last recorded, or zeros. */
struct disk_room disk_recorded(struct store *store);

/*
 * Notes in a file beside the database that these calls were answered 503, although their commit may
 * yet succeed. The disk has stalled, so a thread of its own writes the file, and never syncs.
 * Waits briefly for that thread, so that a crash right after the answers finds the note.
 */
void disk_note_withdrawn(const char *db_path, const struct call_ids *withdrawn);
/* Adds the ids of that file, if there is such a file. */
void disk_read_withdrawn(const char *db_path, struct call_ids *withdrawn);
void disk_forget_withdrawn(const char *db_path);
