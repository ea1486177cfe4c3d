#include "store/schema.h"

#include "base/clock.h"
#include "base/mem.h"
#include "chat/quota.h"
#include "store/sql.h"

#include <inttypes.h>

enum {
    APPLICATION_ID = 0x43515441, /* "CQTA" */
};

static const char *const migrations[] = {
#include "migrations.inc"
};

#define NEWEST_VERSION ((int64_t)COUNT_OF(migrations))

static bool check_version(struct store *store, bool may_be_empty, int64_t *version,
                          struct error *error)
{
    store_begin_read(store);
    const int64_t application = SQL_INT(store, "PRAGMA application_id");
    const bool empty = SQL_INT(store, "SELECT count(*) FROM sqlite_schema") == 0;
    *version = SQL_INT(store, "PRAGMA user_version");
    if (!store_end(store, error))
        return false;

    if (may_be_empty && empty && application == 0 && *version == 0)
        return true;
    if (application != APPLICATION_ID || *version < 1)
        return FAIL(error, "%s is not a chatquota database; name another with --db", store->path);
    return *version <= NEWEST_VERSION ||
           FAIL(error,
                "%s is from a newer version of chatquota (format %" PRId64 ", and this reads up to "
                "%" PRId64 "); upgrade chatquota",
                store->path, *version, NEWEST_VERSION);
}

static void migrate(struct store *store, const enum origin *new_origin)
{
    /* Read again, now under the write lock: another process may have been first. */
    const int64_t version = SQL_INT(store, "PRAGMA user_version");
    for (int64_t next = max_i64(version, 0); next < NEWEST_VERSION; next++)
        sql_script(store, migrations[next]);
    sql_script(store, phrase_of("PRAGMA application_id = %d", APPLICATION_ID).text);
    sql_script(store, phrase_of("PRAGMA user_version = %" PRId64, NEWEST_VERSION).text);

    for (enum quota quota = 0; quota < QUOTA_COUNT; quota++)
        SQL_RUN(store, "INSERT OR IGNORE INTO quotas (id, name) VALUES (?, ?)", INT(quota),
                TEXT(quota_info(quota)->name));
    if (version == 0 && new_origin)
        SQL_RUN(store,
                "INSERT INTO record (origin, history_from_ms, history_to_ms) VALUES (?1, ?2, ?2)",
                TEXT(origin_name(*new_origin)),
                INT(*new_origin == ORIGIN_GATEWAY ? clock_wall_ms() : 0));
}

bool schema_prepare(struct store *store, const enum origin *new_origin, struct error *error)
{
    int64_t version;
    if (!check_version(store, new_origin != NULL, &version, error))
        return false;
    if (version == NEWEST_VERSION)
        return true;
    store_begin_write(store, true);
    migrate(store, new_origin);
    return store_end(store, error);
}
