#include "store/db/disk.h"

#include "base/clock.h"
#include "store/db/files.h"
#include "store/db/sql.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    NOTE_WAIT_MS = 500,
    /* SQLite's own defaults. */
    LOG_PAGE_BYTES = 4096,
    MAX_LOG_PAGES = 1000,
};

struct disk_room disk_measure(struct store *store, int64_t wanted_reserve_bytes)
{
    const int64_t free_bytes = store_free_bytes(store);
    const int64_t used_pages =
        SQL_INT(store, "PRAGMA page_count") - SQL_INT(store, "PRAGMA freelist_count");
    const int64_t used_bytes = used_pages * SQL_INT(store, "PRAGMA page_size");
    return (struct disk_room){free_bytes,
                              min_i64(wanted_reserve_bytes, (free_bytes + used_bytes) / 3)};
}

void disk_keep_reserve(struct store *store, struct disk_room room)
{
    const int64_t pages =
        room.reserve_bytes ? room.reserve_bytes / 4 / LOG_PAGE_BYTES : MAX_LOG_PAGES;
    sqlite3_wal_autocheckpoint(store->db, (int)min_i64(max_i64(pages, 1), MAX_LOG_PAGES));
    if (room.reserve_bytes && room.free_bytes > 2 * room.reserve_bytes)
        files_hold_room(store->files, room.reserve_bytes / 2);
}

void disk_record(struct store *store, struct disk_room room)
{
    SQL_RUN(
        store,
        "UPDATE runs SET free_bytes = ?, reserve_bytes = ? WHERE id = (SELECT max(id) FROM runs)",
        INT(room.free_bytes), INT(room.reserve_bytes));
}

struct disk_room disk_recorded(struct store *store)
{
    sqlite3_stmt *row =
        SQL_QUERY(store, "SELECT free_bytes, reserve_bytes FROM runs ORDER BY id DESC LIMIT 1");
    return sql_next(store, row) ? (struct disk_room){sql_int(row, 0), sql_int(row, 1)}
                                : (struct disk_room){0};
}

static char *note_path(const char *db_path)
{
    return mem_format("%s-unrecorded", db_path);
}

struct disk_note {
    char *path;
    struct call_ids withdrawn;
};

static void *write_note(void *context)
{
    struct disk_note *note = context;
    FILE *file = fopen(note->path, "ae");
    for (size_t i = 0; file && i < note->withdrawn.list.count; i++)
        fprintf(file, "%" PRId64 "\n", note->withdrawn.list.items[i]);
    if (file)
        fclose(file);
    free(note->withdrawn.list.items);
    free(note->path);
    free(note);
    return NULL;
}

void disk_note_withdrawn(const char *db_path, const struct call_ids *withdrawn)
{
    struct disk_note *note = mem_zeroed(sizeof *note);
    note->path = note_path(db_path);
    for (size_t i = 0; i < withdrawn->list.count; i++)
        *ARRAY_PUSH(&note->withdrawn.list) = withdrawn->list.items[i];
    const int64_t deadline_ms = clock_wall_ms() + NOTE_WAIT_MS;
    const struct timespec deadline = {deadline_ms / MS_PER_S, deadline_ms % MS_PER_S * 1000000};
    pthread_t thread;
    if (pthread_create(&thread, NULL, write_note, note) != 0)
        write_note(note);
    else if (pthread_timedjoin_np(thread, NULL, &deadline) != 0)
        pthread_detach(thread);
}

void disk_read_withdrawn(const char *db_path, struct call_ids *withdrawn)
{
    char *path = note_path(db_path);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return;
    /* A line that was cut short would be another call's id. */
    for (char line[32]; fgets(line, sizeof line, file) && strchr(line, '\n');)
        *ARRAY_PUSH(&withdrawn->list) = strtoll(line, NULL, 10);
    fclose(file);
}

void disk_forget_withdrawn(const char *db_path)
{
    char *path = note_path(db_path);
    unlink(path);
    free(path);
}
