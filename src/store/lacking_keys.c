#include "store/lacking_keys.h"

#include "store/db/sql.h"

#include <sodium.h>

/* The row of `destinations` whose `failure` has the keys' ids, and `greeted` the last call's id. */
#define KEY_ROW "'gateway.key_file'"

enum {
    ID_DIGITS = 2 * SEAL_KEY_ID_BYTES,
};

struct lacking_keys lacking_keys_find(struct store *store, const struct keyring *keyring)
{
    struct lacking_keys lacking = {.last_call_id =
                                       SQL_INT(store, "SELECT max(call_id) FROM outbox")};
    sqlite3_stmt *row = SQL_QUERY(store,
                                  "SELECT substr(sealed, 1, ?1) FROM outbox"
                                  " WHERE sealed IS NOT NULL"
                                  " UNION SELECT substr(fresh_token, 1, ?1) FROM outbox"
                                  " WHERE fresh_token IS NOT NULL"
                                  " UNION SELECT substr(token, 1, ?1) FROM orders"
                                  " WHERE token IS NOT NULL AND done_ms IS NULL",
                                  INT(SEAL_KEY_ID_BYTES));
    while (sql_next(store, row)) {
        const struct sealed id = sql_sealed(row, 0);
        if (id.size == SEAL_KEY_ID_BYTES && !keyring_find(keyring, id) &&
            lacking.count < MAX_LACKING_KEYS)
            memcpy(lacking.ids[lacking.count++], id.bytes, id.size);
    }
    return lacking;
}

void lacking_keys_review(struct lacking_keys *lacking, struct keyring *keyring)
{
    if (!lacking->count)
        return;
    /* A refused key stays lacking. The log says why when a call needs that key. */
    keyring_reload(keyring, &(struct error){""});
    size_t kept = 0;
    for (size_t i = 0; i < lacking->count; i++)
        if (!keyring_find(keyring, (struct sealed){lacking->ids[i], SEAL_KEY_ID_BYTES}))
            memmove(lacking->ids[kept++], lacking->ids[i], SEAL_KEY_ID_BYTES);
    lacking->count = kept;
}

void lacking_keys_record(struct store *store, const struct lacking_keys *lacking)
{
    if (!lacking->count) {
        SQL_RUN(store, "DELETE FROM destinations WHERE setting = " KEY_ROW);
        return;
    }
    char ids[MAX_LACKING_KEYS * ID_DIGITS + 1];
    sodium_bin2hex(ids, sizeof ids, (const unsigned char *)lacking->ids,
                   lacking->count * SEAL_KEY_ID_BYTES);
    SQL_RUN(store,
            "INSERT INTO destinations (setting, greeted, failure) VALUES (" KEY_ROW ", ?1, ?2)"
            " ON CONFLICT (setting) DO UPDATE SET greeted = ?1, failure = ?2"
            " WHERE greeted != ?1 OR failure != ?2",
            INT(lacking->last_call_id), TEXT(ids));
}

/* As in outbox_open, a fresh token or a named webhook stands in for the call's own credential. */
bool lacking_keys_are_needed(struct store *store)
{
    return SQL_INT(
        store,
        "SELECT EXISTS (SELECT 1 FROM destinations d"
        " CROSS JOIN outbox o ON o.call_id <= d.greeted"
        " CROSS JOIN calls c ON c.id = o.call_id"
        " WHERE d.setting = " KEY_ROW " AND c.outcome = 0"
        " AND instr(d.failure, nullif(lower(hex(substr("
        "  coalesce(o.fresh_token, iif(o.webhook IS NULL, o.sealed, NULL)), 1, ?))), '')))",
        INT(SEAL_KEY_ID_BYTES));
}
