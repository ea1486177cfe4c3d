#include "store/outbox.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "store/order_ids.h"
#include "store/rows.h"

#include <inttypes.h>
#include <stdlib.h>

/* Rewriting a larger outbox would hold up the gateway's stop. */
#define MAX_SCRUBBED_BYTES ((int64_t)64 << 20)

struct selection selection_of_all(void)
{
    return (struct selection){
        .target = target_of(TARGET_ALL, ""), .last_id = NEVER, .before_ms = NEVER};
}

/* For a query whose FROM has `outbox o` and `calls c`. */
#define QUEUED_COLUMNS                                                                             \
    CALL_COLUMNS ", o.queued_ms, o.tries, o.retries, o.doubt, o.drop_wanted, o.credential,"        \
                 " o.message, o.request_id IS NOT NULL, o.webhook IS NOT NULL, length(o.body),"    \
                 " o.last_error, iif(c.outcome = 3, (SELECT cause FROM deaths"                     \
                 "  INDEXED BY deaths_by_call WHERE call_id = c.id AND ended_ms IS NULL), NULL),"  \
                 " o.has_bearer"

enum {
    /* A slice with a pattern starts on no call after this much processor time. */
    MAX_SLICE_US = 10 * US_PER_MS,
};

static void read_queued(sqlite3_stmt *row, struct queued_call *queued)
{
    enum {
        FIRST = CALL_COLUMN_COUNT
    };
    row_read_call(row, &queued->call);
    struct call_details *details = &queued->call.details;
    queued->queued_ms = sql_int(row, FIRST);
    queued->progress = (struct progress){
        .tries = (int32_t)sql_int(row, FIRST + 1),
        .retries = (int32_t)sql_int(row, FIRST + 2),
        .doubt = (enum doubt)min_i64(max_i64(sql_int(row, FIRST + 3), 0), DOUBT_UNREPEATABLE),
        .drop_ordered = sql_int(row, FIRST + 4),
    };
    details->traits.credential = (uint16_t)sql_int(row, FIRST + 5);
    details->traits.message = (uint32_t)sql_int(row, FIRST + 6);
    details->id_slot =
        sql_int(row, FIRST + 7) ? creation_id_slot(queued->call.facts.method) : ID_NONE;
    queued->has_named_webhook = sql_int(row, FIRST + 8);
    queued->body_bytes = sql_int(row, FIRST + 9);
    queued->last_error = sql_text(row, FIRST + 10);
    queued->end_reason = queued->call.outcome == OUTCOME_DEAD
                             ? end_reason_named(sql_text(row, FIRST + 11))
                             : END_NONE;
    queued->has_bearer = sql_int(row, FIRST + 12);
}

struct outbox_search {
    struct store *store;
    const struct selection *selection;
    struct pattern *pattern;
    struct slice left;
    queued_visitor *visit;
    void *context;
    int64_t deadline_us;
    bool has_tried;      /* the pattern on any call; until then the deadline does not count */
    int64_t merged_into; /* the first merged message that the pattern matched, or 0 */
    int64_t given_up;    /* calls on which the pattern reached its limit */
};

static bool is_selected(const struct selection *selection, const struct stored_call *call)
{
    const bool is_dead = call->outcome == OUTCOME_DEAD;
    if (is_dead ? selection->waiting_only : selection->dead_only)
        return false;
    if (call->accepted_ms < selection->after_ms || call->accepted_ms > selection->before_ms)
        return false;
    return target_covers(&selection->target, &call->facts.place) &&
           sender_filter_matches(&selection->sender, call->details.sender.text);
}

static bool text_matches(struct outbox_search *search, struct pattern_search *allowance,
                         int64_t call_id)
{
    struct request *request = outbox_request(search->store, call_id).request;
    struct message *message = request ? request_message(request) : NULL;
    const bool matches = message && message_matches(message, allowance);
    search->given_up += !matches && allowance->gave_up;
    message_free(message);
    free(request);
    return matches;
}

/* Each call has a whole allowance, so that the answer does not depend on where a slice begins. */
static bool call_matches(struct outbox_search *search, const struct stored_call *call)
{
    struct pattern_search allowance = pattern_search_begin(search->pattern);
    const bool matches = text_matches(search, &allowance, call->id);
    search->has_tried = true;
    if (matches && !search->merged_into)
        search->merged_into = call->merged_into;
    return matches;
}

/* An order tries its pattern on every member of a merged message, so a slice takes one message. */
static bool ends_slice(struct outbox_search *search, const struct stored_call *next)
{
    if (search->left.rows-- <= 0 || search->left.bytes <= 0)
        return true;
    if (search->deadline_us == NEVER || !search->has_tried)
        return false;
    const bool is_second_message =
        search->merged_into && next->merged_into && next->merged_into != search->merged_into;
    return is_second_message || clock_processor_us() >= search->deadline_us;
}

static bool begin_search(struct outbox_search *search)
{
    const char *pattern = search->selection->pattern;
    if (pattern && !(search->pattern = pattern_new(pattern, &(struct error){""})))
        return false;
    const bool is_timed = pattern && search->left.rows != NEVER;
    search->deadline_us = is_timed ? clock_processor_us() + MAX_SLICE_US : NEVER;
    return true;
}

static void end_search(struct outbox_search *search)
{
    if (search->given_up)
        log_line(LOG_LEVEL_WARNING,
                 "--match reached its limit, and passed over %" PRId64 " call%s; simplify it",
                 search->given_up, search->given_up == 1 ? "" : "s");
    pattern_free(search->pattern);
}

/* Returns the id to go on from, or NEVER at the end of the range. */
static int64_t search_range(struct outbox_search *search, int64_t first_id, int64_t last_id)
{
    sqlite3_stmt *row = SQL_QUERY(search->store,
                                  "SELECT " QUEUED_COLUMNS
                                  " FROM outbox o CROSS JOIN calls c ON c.id = o.call_id" CALL_JOINS
                                  " WHERE o.call_id BETWEEN ? AND ? ORDER BY o.call_id",
                                  INT(first_id), INT(last_id));
    int64_t next_id = NEVER;
    while (next_id == NEVER && sql_next(search->store, row)) {
        struct queued_call queued;
        read_queued(row, &queued);
        if (ends_slice(search, &queued.call)) {
            next_id = queued.call.id;
        } else if (is_selected(search->selection, &queued.call)) {
            search->left.bytes -= queued.body_bytes;
            if ((!search->pattern || call_matches(search, &queued.call)) &&
                !search->visit(search->context, &queued))
                next_id = queued.call.id + 1;
        }
    }
    sqlite3_reset(row);
    return next_id;
}

static int64_t search_ids(struct outbox_search *search)
{
    const struct selection *selection = search->selection;
    int64_t next_id = NEVER;
    for (size_t i = 0; i < selection->id_count && next_id == NEVER; i++) {
        const int64_t id = selection->ids[i];
        if (id >= selection->first_id && id <= selection->last_id)
            next_id = search_range(search, id, id);
    }
    return next_id;
}

/* An id whose call has gone counts toward the limit too. */
static int64_t search_ids_of_order(struct outbox_search *search)
{
    const struct selection *selection = search->selection;
    int64_t id = selection->first_id;
    for (int64_t ids_left = search->left.rows; ids_left > 0; ids_left--, id++) {
        id = order_ids_next(search->store, selection->order_id, id);
        if (id == NEVER || id > selection->last_id)
            return NEVER;
        const int64_t next_id = search_range(search, id, id);
        if (next_id != NEVER)
            return next_id;
    }
    return id;
}

int64_t outbox_slice(struct store *store, const struct selection *selection, struct slice limit,
                     queued_visitor *visit, void *context)
{
    struct outbox_search search = {store, selection, NULL, limit, visit, .context = context};
    if (!begin_search(&search))
        return NEVER;
    const int64_t next_id = selection->order_id ? search_ids_of_order(&search)
                            : selection->ids
                                ? search_ids(&search)
                                : search_range(&search, selection->first_id, selection->last_id);
    end_search(&search);
    return next_id;
}

void outbox_each(struct store *store, const struct selection *selection, queued_visitor *visit,
                 void *context)
{
    outbox_slice(store, selection, (struct slice){NEVER, NEVER}, visit, context);
}

void outbox_members(struct store *store, int64_t merged_into, queued_visitor *visit, void *context)
{
    sqlite3_stmt *row = SQL_QUERY(store,
                                  "SELECT " QUEUED_COLUMNS
                                  " FROM calls c CROSS JOIN outbox o ON o.call_id = c.id" CALL_JOINS
                                  " WHERE c.merged_into = ? AND c.outcome IN (0, 3) ORDER BY c.id",
                                  INT(merged_into));
    for (struct queued_call queued; sql_next(store, row);) {
        read_queued(row, &queued);
        if (!visit(context, &queued))
            return;
    }
}

struct member_search {
    struct outbox_search search;
    struct pattern_search allowance;
};

static int compare_ids(const void *a, const void *b)
{
    const int64_t first = *(const int64_t *)a, second = *(const int64_t *)b;
    return (first > second) - (first < second);
}

static bool names_id(struct store *store, const struct selection *selection, int64_t id)
{
    if (id < selection->first_id || id > selection->last_id)
        return false;
    if (selection->order_id)
        return order_ids_next(store, selection->order_id, id) == id;
    return !selection->ids ||
           bsearch(&id, selection->ids, selection->id_count, sizeof id, compare_ids);
}

static bool visit_if_selected(void *context, const struct queued_call *member)
{
    struct member_search *members = context;
    struct outbox_search *search = &members->search;
    const struct selection *selection = search->selection;
    const int64_t id = member->call.id;
    const bool selected = names_id(search->store, selection, id) &&
                          is_selected(selection, &member->call) &&
                          (!search->pattern || text_matches(search, &members->allowance, id));
    return !selected || search->visit(search->context, member);
}

void outbox_selected_members(struct store *store, int64_t merged_into,
                             const struct selection *selection, queued_visitor *visit,
                             void *context)
{
    struct member_search members = {
        .search = {.store = store, .selection = selection, .visit = visit, .context = context}};
    if (!begin_search(&members.search))
        return;
    members.allowance = pattern_search_begin(members.search.pattern);
    outbox_members(store, merged_into, visit_if_selected, &members);
    end_search(&members.search);
}

static int64_t body_bytes(struct store *store, int64_t call_id)
{
    return SQL_INT(store, "SELECT length(body) FROM outbox WHERE call_id = ?", INT(call_id));
}

int64_t outbox_update(struct store *store, int64_t call_id, struct progress progress,
                      const char *last_error)
{
    SQL_RUN(store,
            "UPDATE outbox SET tries = ?, retries = ?, doubt = ?, drop_wanted = ?,"
            " last_error = coalesce(?, last_error) WHERE call_id = ?",
            INT(progress.tries), INT(progress.retries), INT(progress.doubt),
            INT(progress.drop_ordered), TEXT(last_error), INT(call_id));
    return body_bytes(store, call_id);
}

int64_t outbox_set_token(struct store *store, int64_t call_id, int64_t token_hash)
{
    SQL_RUN(store, "UPDATE outbox SET token_hash = ? WHERE call_id = ?", INT(token_hash),
            INT(call_id));
    return body_bytes(store, call_id);
}

void outbox_stand_in(struct store *store, int64_t call_id, int64_t at_ms)
{
    SQL_RUN(store,
            "INSERT OR IGNORE INTO outbox (call_id, queued_ms, verb, target, headers, body)"
            " VALUES (?, ?, '', '', '', x'')",
            INT(call_id), INT(at_ms));
}

int64_t outbox_renew(struct store *store, int64_t call_id, struct progress progress,
                     const struct new_credential *credential, int64_t at_ms)
{
    SQL_RUN(store,
            "UPDATE outbox SET queued_ms = ?, token_hash = NULL, webhook = coalesce(?, webhook),"
            " fresh_token = coalesce((SELECT token FROM orders WHERE id = ?), fresh_token)"
            " WHERE call_id = ?",
            INT(at_ms), sql_text_unless_empty(credential->via), INT(credential->token_order_id),
            INT(call_id));
    return outbox_update(store, call_id, progress, NULL);
}

int64_t outbox_erase(struct store *store, int64_t call_id)
{
    const int64_t bytes = body_bytes(store, call_id);
    SQL_RUN(store, "DELETE FROM outbox WHERE call_id = ?", INT(call_id));
    return bytes;
}

/*
 * secure_delete zeroes a row where it lies, but not a copy left in a page's free space when SQLite
 * moved rows about. Emptying the table zeroes its pages whole. The WAL holds old pages too.
 */
bool outbox_scrub(struct store *store, struct error *error)
{
    sql_script(store, "PRAGMA temp_store = MEMORY");
    store_begin_write(store, true);
    if (SQL_INT(store, "SELECT total(length(body) + 256) FROM (SELECT body FROM outbox LIMIT ?)",
                INT(MAX_SCRUBBED_BYTES / 256 + 1)) <= MAX_SCRUBBED_BYTES)
        sql_script(store, "CREATE TEMP TABLE kept AS SELECT * FROM outbox; DELETE FROM outbox;"
                          "INSERT INTO outbox SELECT * FROM kept; DROP TABLE kept");
    return store_end(store, error) && store_checkpoint(store, error);
}

bool outbox_has_bearer(struct store *store, int64_t call_id)
{
    return SQL_INT(store, "SELECT has_bearer FROM outbox WHERE call_id = ?", INT(call_id));
}
