#include "store/recorder.h"

#include "base/clock.h"
#include "base/mem.h"
#include "store/db/sql.h"
#include "store/ledger.h"

#include <stdlib.h>

/*
 * Most calls end within moments, so new rows wait here and are written once, complete. That
 * halves the statements, and no row grows in place.
 */
enum {
    MAX_PENDING_ROWS = 4096,
    /* A caller chooses its own User-Agent, so the number of senders needs a bound. */
    MAX_SENDERS = 100000,
};

/* Pruning deletes senders, so `id` is looked up only when the pending calls are written. */
struct pending_sender {
    struct phrase name;
    int64_t call_count, id;
};

struct call_row {
    int64_t id, accepted_ms, project_id, space_id, method_id, user;
    quota_set quotas;
    bool writes, repeatable, queued;
    enum outcome outcome;
    int64_t took_ms;                     /* -1 while waiting */
    const struct pending_sender *sender; /* or NULL */
    bool urgent;
    struct merge_traits traits;
    struct call_end end;
};

struct attempt_row {
    int64_t call_id, project_id, space_id;
    struct stored_attempt attempt;
    struct phrase detail;
};

struct recorder {
    struct store *store;
    struct ledger *ledger;
    struct map method_ids; /* by the address of the name */
    struct map senders;    /* of pending_sender, by name */
    ARRAY(struct call_row) calls;
    ARRAY(struct attempt_row) attempts;
};

struct recorder *recorder_new(struct store *store)
{
    struct recorder *recorder = mem_zeroed(sizeof *recorder);
    recorder->store = store;
    recorder->ledger = ledger_new(store);
    return recorder;
}

void recorder_free(struct recorder *recorder)
{
    if (!recorder)
        return;
    ledger_free(recorder->ledger);
    map_clear(&recorder->method_ids, free);
    map_clear(&recorder->senders, free);
    free(recorder->calls.items);
    free(recorder->attempts.items);
    free(recorder);
}

static const char *failure_of(enum outcome outcome, const struct call_end *end)
{
    const bool has_cause =
        outcome == OUTCOME_FAILED ? end->reason != END_NONE : end->reason == END_MUTED;
    return has_cause ? end_reason_name(end->reason) : NULL;
}

static void write_call(struct store *store, const struct call_row *row)
{
    const struct message_size *size = &row->traits.size;
    const bool sized = row->traits.kind == MERGE_MESSAGE;
    SQL_RUN(
        store,
        "INSERT INTO calls (id, accepted_ms, project_id, space_id, method_id, quotas, user,"
        " writes, repeatable, queued, outcome, took_ms, sender_id, urgent, merge_group,"
        " text_bytes, cards, body_bytes, merged_into, message_name, failure, thread)"
        " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
        INT(row->id), INT(row->accepted_ms), INT(row->project_id), sql_int_unless(row->space_id, 0),
        INT(row->method_id), INT(row->quotas), sql_int_unless(row->user, 0), INT(row->writes),
        INT(row->repeatable), INT(row->queued), INT(row->outcome), sql_int_unless(row->took_ms, -1),
        sql_int_unless(row->sender ? row->sender->id : 0, 0), INT(row->urgent),
        sql_int_unless((int32_t)row->traits.group, 0),
        sql_int_unless(sized ? size->text_bytes : -1, -1),
        sql_int_unless(sized ? size->cards : -1, -1),
        sql_int_unless(sized ? size->body_bytes : -1, -1), sql_int_unless(row->end.merged_into, 0),
        sql_text_unless_empty(row->end.message_name.text),
        TEXT(failure_of(row->outcome, &row->end)), sql_int_unless(row->traits.thread, 0));
}

static void write_attempt(struct store *store, const struct attempt_row *row)
{
    const struct stored_attempt *attempt = &row->attempt;
    const struct backoff *backoff = &attempt->backoff;
    SQL_RUN(store,
            "INSERT INTO attempts (sent_ms, call_id, number, project_id, space_id, quotas,"
            " latency_ms, status, cause, detail, backoff_ms, backoff_number, backoff_quota)"
            " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            INT(attempt->sent_ms), INT(row->call_id), INT(attempt->number), INT(row->project_id),
            sql_int_unless(row->space_id, 0), INT(attempt->quotas),
            sql_int_unless(attempt->latency_ms, -1), sql_int_unless(attempt->status, -1),
            TEXT(cause_name(attempt->cause)), sql_text_unless_empty(row->detail.text),
            sql_int_unless(backoff->duration_ms, 0), sql_int_unless(backoff->number, 0),
            sql_int_unless(backoff->duration_ms ? backoff->quota : QUOTA_NONE, QUOTA_NONE));
}

/* Adds the pending calls to each sender's count, and gives each sender its id. */
static void write_senders(struct recorder *recorder)
{
    struct store *store = recorder->store;
    int64_t row_count = 0; /* counted only if a sender is new */
    struct pending_sender *sender;
    MAP_EACH (sender, &recorder->senders) {
        const char *name = sender->name.text;
        sender->id = SQL_INT(store, "SELECT id FROM senders WHERE name = ?", TEXT(name));
        if (sender->id) {
            SQL_RUN(store, "UPDATE senders SET call_count = call_count + ? WHERE id = ?",
                    INT(sender->call_count), INT(sender->id));
            continue;
        }
        if (!row_count)
            row_count = SQL_INT(store, "SELECT count(*) FROM senders");
        sender->id =
            SQL_INT(store,
                    "INSERT INTO senders (name, call_count) VALUES (?1, ?2)"
                    " ON CONFLICT DO UPDATE SET call_count = call_count + ?2 RETURNING id",
                    TEXT(row_count++ < MAX_SENDERS ? name : "(others)"), INT(sender->call_count));
    }
}

static void write_pending_rows(struct recorder *recorder)
{
    write_senders(recorder);
    for (size_t i = 0; i < recorder->calls.count; i++)
        write_call(recorder->store, &recorder->calls.items[i]);
    if (recorder->calls.count)
        SQL_RUN(recorder->store, "UPDATE record SET last_call_id = max(last_call_id, ?)",
                INT(recorder->calls.items[recorder->calls.count - 1].id));
    for (size_t i = 0; i < recorder->attempts.count; i++)
        write_attempt(recorder->store, &recorder->attempts.items[i]);
    recorder->calls.count = recorder->attempts.count = 0;
    map_clear(&recorder->senders, free);
}

void recorder_flush(struct recorder *recorder)
{
    write_pending_rows(recorder);
    ledger_flush(recorder->ledger);
}

static int64_t method_id(struct recorder *recorder, const char *name)
{
    int64_t *id = map_get(&recorder->method_ids, &name, sizeof name);
    if (!id) {
        id = mem_zeroed(sizeof *id);
        SQL_RUN(recorder->store, "INSERT OR IGNORE INTO methods (name) VALUES (?)", TEXT(name));
        *id = SQL_INT(recorder->store, "SELECT id FROM methods WHERE name = ?", TEXT(name));
        map_put(&recorder->method_ids, &name, sizeof name, id);
    }
    return *id;
}

static void count_call(const struct accounts *accounts, enum outcome outcome, int64_t change,
                       int64_t at_ms)
{
    for (size_t i = 0; i < accounts->count; i++) {
        struct tally *tally = accounts->tallies[i];
        tally->calls[outcome] += change;
        if (tally->calls[OUTCOME_WAITING] == 0)
            tally->lane_status.oldest_ms = 0;
        else if (!tally->lane_status.oldest_ms)
            tally->lane_status.oldest_ms = at_ms;
    }
}

void recorder_accept(struct recorder *recorder, int64_t call_id, const struct call_facts *facts,
                     int64_t at_ms)
{
    if (recorder->calls.count == MAX_PENDING_ROWS)
        write_pending_rows(recorder);
    const struct accounts accounts = ledger_open(recorder->ledger, &facts->place, at_ms);
    count_call(&accounts, OUTCOME_WAITING, 1, at_ms);
    const struct call_row row = {
        .id = call_id,
        .accepted_ms = at_ms,
        .project_id = accounts.project_id,
        .space_id = accounts.space_id,
        .method_id = method_id(recorder, facts->method),
        .user = facts->user,
        .quotas = facts->quotas,
        .writes = facts->writes,
        .repeatable = facts->repeatable,
        .queued = facts->queued,
        .took_ms = -1,
    };
    *ARRAY_PUSH(&recorder->calls) = row;
}

static const struct pending_sender *count_sender(struct recorder *recorder, const char *name)
{
    struct pending_sender *sender = map_get_text(&recorder->senders, name);
    if (!sender) {
        sender = mem_zeroed(sizeof *sender);
        TEXT_COPY(sender->name.text, name);
        map_put_text(&recorder->senders, name, sender);
    }
    sender->call_count++;
    return sender;
}

void recorder_describe(struct recorder *recorder, const struct call_details *details)
{
    struct call_row *row = &recorder->calls.items[recorder->calls.count - 1];
    row->sender = details->sender.text[0] ? count_sender(recorder, details->sender.text) : NULL;
    row->urgent = details->urgent;
    row->traits = details->traits;
}

void recorder_send(struct recorder *recorder, int64_t call_id, const struct place *place,
                   const struct stored_attempt *attempt)
{
    if (recorder->attempts.count == MAX_PENDING_ROWS)
        write_pending_rows(recorder);
    const struct accounts accounts = ledger_open(recorder->ledger, place, attempt->sent_ms);
    for (size_t i = 0; i < accounts.count; i++)
        accounts.tallies[i]->attempts++;
    QUOTA_EACH (quota, attempt->quotas) {
        /* User quotas have no subject: a user is only a token's hash. */
        const enum quota_scope scope = quota_info(quota)->scope;
        struct tally *owner =
            accounts.tallies[scope == SCOPE_SPACE ? TARGET_SPACE : TARGET_PROJECT];
        if (owner && scope != SCOPE_USER) {
            owner->charged |= QUOTA_BIT(quota);
            owner->charges[quota]++;
        }
    }
    *ARRAY_PUSH(&recorder->attempts) = (struct attempt_row){
        .call_id = call_id,
        .project_id = accounts.project_id,
        .space_id = accounts.space_id,
        .attempt = {.sent_ms = attempt->sent_ms,
                    .number = attempt->number,
                    .quotas = attempt->quotas,
                    .latency_ms = -1,
                    .status = -1},
    };
}

/* Returns the attempt's unwritten row, or NULL. Rows are in order of time. */
static struct attempt_row *pending_attempt(struct recorder *recorder, int64_t call_id,
                                           const struct stored_attempt *attempt)
{
    for (size_t i = recorder->attempts.count; i-- > 0;) {
        struct attempt_row *row = &recorder->attempts.items[i];
        if (row->attempt.sent_ms < attempt->sent_ms)
            break;
        if (row->call_id == call_id && row->attempt.number == attempt->number)
            return row;
    }
    return NULL;
}

void recorder_reply(struct recorder *recorder, int64_t call_id, const struct place *place,
                    const struct stored_attempt *attempt, int64_t at_ms)
{
    const struct accounts accounts = ledger_open(recorder->ledger, place, at_ms);
    for (size_t i = 0; i < accounts.count; i++)
        accounts.tallies[i]->http_429 += attempt->status == 429;

    struct attempt_row row = {call_id, accounts.project_id, accounts.space_id, *attempt, {""}};
    TEXT_COPY(row.detail.text, attempt->detail);
    struct attempt_row *pending = pending_attempt(recorder, call_id, attempt);
    if (pending) {
        *pending = row;
        return;
    }
    SQL_RUN(recorder->store,
            "DELETE FROM attempts WHERE sent_ms = ? AND call_id = ? AND number = ?",
            INT(attempt->sent_ms), INT(call_id), INT(attempt->number));
    write_attempt(recorder->store, &row);
}

static int compare_call_id(const void *id, const void *row)
{
    const int64_t a = *(const int64_t *)id, b = ((const struct call_row *)row)->id;
    return (a > b) - (a < b);
}

static struct call_row *pending_call(struct recorder *recorder, int64_t call_id)
{
    return recorder->calls.count ? bsearch(&call_id, recorder->calls.items, recorder->calls.count,
                                           sizeof(struct call_row), compare_call_id)
                                 : NULL;
}

void recorder_merge(struct recorder *recorder, int64_t call_id, int64_t merged_into)
{
    struct call_row *pending = pending_call(recorder, call_id);
    if (pending)
        pending->end.merged_into = merged_into;
    else
        SQL_RUN(recorder->store, "UPDATE calls SET merged_into = ? WHERE id = ?",
                sql_int_unless(merged_into, 0), INT(call_id));
}

void recorder_promote(struct recorder *recorder, int64_t call_id)
{
    struct call_row *pending = pending_call(recorder, call_id);
    if (pending)
        pending->urgent = true;
    else
        SQL_RUN(recorder->store, "UPDATE calls SET urgent = 1 WHERE id = ?", INT(call_id));
}

static void write_outcome(struct recorder *recorder, int64_t call_id, const struct move *move,
                          int64_t at_ms)
{
    struct call_row *pending = pending_call(recorder, call_id);
    if (pending && move->from == OUTCOME_WAITING) {
        pending->outcome = move->to;
        pending->took_ms = at_ms - pending->accepted_ms;
        pending->end = move->end;
        return;
    }
    if (pending)
        write_pending_rows(recorder);
    SQL_RUN(
        recorder->store,
        "UPDATE calls SET outcome = ?2, took_ms ="
        " CASE WHEN ?2 = 0 THEN NULL ELSE coalesce(took_ms, ?3 - accepted_ms) END,"
        " merged_into = coalesce(?4, merged_into), message_name = ?5, failure = ?6 WHERE id = ?1",
        INT(call_id), INT(move->to), INT(at_ms), sql_int_unless(move->end.merged_into, 0),
        sql_text_unless_empty(move->end.message_name.text), TEXT(failure_of(move->to, &move->end)));
}

void recorder_move(struct recorder *recorder, int64_t call_id, const struct place *place,
                   struct move move, int64_t at_ms)
{
    const struct accounts accounts = ledger_open(recorder->ledger, place, at_ms);
    count_call(&accounts, move.from, -1, at_ms);
    count_call(&accounts, move.to, 1, at_ms);
    for (size_t i = 0; i < accounts.count; i++) {
        accounts.tallies[i]->merged += move.to == OUTCOME_DELIVERED && move.end.merged_into;
        accounts.tallies[i]->muted += move.end.reason == END_MUTED;
    }
    write_outcome(recorder, call_id, &move, at_ms);

    if (move.to == OUTCOME_DEAD)
        SQL_RUN(recorder->store,
                "INSERT INTO deaths (call_id, died_ms, cause, status, revoked_in)"
                " VALUES (?1, ?, ?, ?, iif(?, (SELECT space_id FROM calls WHERE id = ?1), NULL))",
                INT(call_id), INT(at_ms), TEXT(end_reason_name(move.end.reason)),
                sql_int_unless(move.end.status, 0), INT(move.end.looks_revoked));
    if (move.from == OUTCOME_DEAD)
        SQL_RUN(recorder->store,
                "UPDATE deaths INDEXED BY deaths_by_call SET ended_ms = ?"
                " WHERE call_id = ? AND ended_ms IS NULL",
                INT(at_ms), INT(call_id));
}

void recorder_survey(struct recorder *recorder, const struct place *place,
                     const struct lane_status *lane_status, int64_t at_ms)
{
    ledger_survey(recorder->ledger, place, lane_status, at_ms);
}

void recorder_sample(struct recorder *recorder, int64_t at_ms)
{
    ledger_sample(recorder->ledger, at_ms);
}
