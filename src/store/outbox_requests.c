/*
 * A request in the outbox. Its target and headers are sealed whole, so that it leaves byte for byte
 * as it came. Their harmless parts are kept in the clear too, for use without the key.
 */
#include "store/outbox.h"

#include "base/clock.h"
#include "base/mem.h"
#include "chat/credentials.h"
#include "store/db/sql.h"

#include <assert.h>
#include <stdlib.h>

struct stored_head {
    char *target, *headers; /* with no credential */
    struct sealed sealed; /* the whole target, a newline and the headers; or nothing, if no more */
};

static struct stored_head head_seal(const struct request *request, const struct seal_key *key)
{
    struct stored_head head = {.target = credentials_strip_target(request->target),
                               .headers = credentials_strip_headers(request->headers)};
    if (strcmp(head.target, request->target) != 0 || strcmp(head.headers, request->headers) != 0) {
        assert(key);
        char *whole = mem_format("%s\n%s", request->target, request->headers);
        head.sealed = seal_own(key, whole);
        free(whole);
    }
    return head;
}

static void head_release(struct stored_head *head)
{
    sealed_free(head->sealed);
    free(head->headers);
    free(head->target);
}

void outbox_insert(struct store *store, int64_t call_id, const struct kept_request *kept,
                   const struct merge_traits *traits, const struct seal_key *key, int64_t at_ms)
{
    const struct request *request = kept->request;
    struct stored_head head = head_seal(request, key);
    SQL_RUN(store,
            "INSERT INTO outbox (call_id, queued_ms, verb, target, headers, body, request_id,"
            " credential, message, webhook, token_hash, alert_group, sealed, has_bearer)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            INT(call_id), INT(at_ms), TEXT(request->verb), TEXT(head.target), TEXT(head.headers),
            BLOB(request->body, request->body_size), sql_text_unless_empty(kept->id.text),
            INT(traits->credential), INT(traits->message),
            sql_text_unless_empty(kept->webhook.name), sql_int_unless(kept->webhook.token_hash, 0),
            sql_int_unless(kept->alert.group, 0), sql_sealed_value(head.sealed),
            INT(credentials_have_bearer(request)));
    head_release(&head);
}

static void seal_row(struct store *store, int64_t call_id, const struct request *request,
                     const struct seal_key *key)
{
    struct stored_head head = head_seal(request, key);
    if (head.sealed.bytes)
        SQL_RUN(store,
                "UPDATE outbox SET target = ?, headers = ?, sealed = ?, has_bearer = ?"
                " WHERE call_id = ?",
                TEXT(head.target), TEXT(head.headers), sql_sealed_value(head.sealed),
                INT(credentials_have_bearer(request)), INT(call_id));
    head_release(&head);
}

int64_t outbox_seal_slice(struct store *store, int64_t first_id, struct slice limit,
                          const struct seal_key *key)
{
    for (; limit.rows > 0 && limit.bytes > 0; limit.rows--) {
        sqlite3_stmt *row = SQL_QUERY(store,
                                      "SELECT call_id, target, headers, length(body) FROM outbox"
                                      " WHERE call_id >= ? AND sealed IS NULL"
                                      " ORDER BY call_id LIMIT 1",
                                      INT(first_id));
        if (!sql_next(store, row))
            return NEVER;
        const int64_t call_id = sql_int(row, 0);
        struct request *request = request_new("", sql_text(row, 1), sql_text(row, 2), NULL, 0);
        limit.bytes -= sql_int(row, 3);
        sqlite3_reset(row);
        seal_row(store, call_id, request, key);
        free(request);
        first_id = call_id + 1;
    }
    return first_id;
}

enum {
    COLUMN_SEALED = 7,
    COLUMN_FRESH_TOKEN,
};

/* Leaves `row` on the call's row, if the request is not NULL. */
static struct kept_request read_request(struct store *store, int64_t call_id, sqlite3_stmt **found)
{
    sqlite3_stmt *row = *found =
        SQL_QUERY(store,
                  "SELECT verb, target, headers, body, request_id, webhook, token_hash, sealed,"
                  " fresh_token FROM outbox WHERE call_id = ?",
                  INT(call_id));
    struct kept_request kept = {0};
    if (sql_next(store, row) && *sql_text(row, 0) && *sql_text(row, 1) == '/') {
        const void *body = sqlite3_column_blob(row, 3);
        kept.request = request_new(sql_text(row, 0), sql_text(row, 1), sql_text(row, 2), body,
                                   (size_t)sqlite3_column_bytes(row, 3));
        TEXT_COPY(kept.id.text, sql_text(row, 4));
        TEXT_COPY(kept.webhook.name, sql_text(row, 5));
        kept.webhook.token_hash = sql_int(row, 6);
    }
    return kept;
}

struct kept_request outbox_request(struct store *store, int64_t call_id)
{
    sqlite3_stmt *row;
    return read_request(store, call_id, &row);
}

static void replace(struct request **request, struct request *by)
{
    free(*request);
    *request = by;
}

static enum end_reason open_head(const struct keyring *keyring, struct sealed sealed,
                                 struct request **request)
{
    const struct seal_key *key = keyring_find(keyring, sealed);
    char *target = key ? seal_open_own(key, sealed) : NULL, *headers = target;
    if (!target)
        return key ? END_UNREADABLE : END_NO_KEY;
    strsep(&headers, "\n");
    replace(request, request_new((*request)->verb, target, headers ? headers : "", (*request)->body,
                                 (*request)->body_size));
    free(target);
    return END_NONE;
}

static enum end_reason open_fresh_token(const struct keyring *keyring, struct sealed sealed,
                                        struct request **request)
{
    const struct seal_key *key = keyring_find(keyring, sealed);
    char *token = key ? seal_open_for(key, sealed) : NULL;
    if (!token)
        return key ? END_UNREADABLE : END_NO_KEY;
    replace(request, credentials_with_bearer(*request, token));
    free(token);
    return END_NONE;
}

enum end_reason outbox_open(struct store *store, const struct keyring *keyring, int64_t call_id,
                            struct kept_request *kept)
{
    sqlite3_stmt *row;
    *kept = read_request(store, call_id, &row);
    if (!kept->request)
        return END_UNREADABLE;
    const struct sealed head = sql_sealed(row, COLUMN_SEALED);
    const struct sealed token = sql_sealed(row, COLUMN_FRESH_TOKEN);
    enum end_reason reason = head.bytes ? open_head(keyring, head, &kept->request) : END_NONE;
    /* With another credential, the parts in the clear are enough. */
    if (token.bytes)
        reason = open_fresh_token(keyring, token, &kept->request);
    else if (*kept->webhook.name)
        reason = END_NONE;
    if (reason != END_NONE)
        replace(&kept->request, NULL);
    return reason;
}
