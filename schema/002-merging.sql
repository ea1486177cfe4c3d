-- Senders, urgent calls, merged messages, planned controls and orders that select calls.

-- Each stretch of over a minute between two heartbeats: the gateway was down, or the clock jumped.
-- It does not count toward history.keep or retry.keep_dead.
CREATE TABLE gaps (
    from_ms INTEGER PRIMARY KEY,
    to_ms   INTEGER NOT NULL
) STRICT;

-- Who made a call. Past 100,000 of them, new ones share one row.
CREATE TABLE senders (
    id   INTEGER PRIMARY KEY,
    name TEXT NOT NULL UNIQUE -- an address, then the product in its User-Agent, if it gave one
) STRICT;

ALTER TABLE calls ADD COLUMN sender_id INTEGER;
ALTER TABLE calls ADD COLUMN urgent INTEGER NOT NULL DEFAULT 0;
-- Calls in one lane that may be merged have the same hash here. NULL if it always goes alone.
ALTER TABLE calls ADD COLUMN merge_group INTEGER;
-- The size of a new message that may be merged. All are NULL for an edit.
ALTER TABLE calls ADD COLUMN text_bytes INTEGER;
ALTER TABLE calls ADD COLUMN cards INTEGER;
ALTER TABLE calls ADD COLUMN body_bytes INTEGER;
-- The call whose attempts carry this one: the first member of a merged message, which points to
-- itself, or the later edit that replaced this one.
ALTER TABLE calls ADD COLUMN merged_into INTEGER;
-- Google's name for the message, after "spaces/ID/messages/".
ALTER TABLE calls ADD COLUMN message_name TEXT;
-- Why a relayed call failed: a cause as in deaths, or hung_up.
ALTER TABLE calls ADD COLUMN failure TEXT;

-- Delivered calls that shared a message or were replaced by a later edit.
ALTER TABLE subjects ADD COLUMN merged INTEGER NOT NULL DEFAULT 0;
ALTER TABLE samples ADD COLUMN merged INTEGER NOT NULL DEFAULT 0;

-- The requestId to add when the call leaves. NULL if it needs none, or its target has one.
ALTER TABLE outbox ADD COLUMN request_id TEXT;
-- 1 if it may have been carried out, so that it is never merged or split; 2 if that was under its
-- requestId, which it then keeps for good. A merged message has this in its first member.
ALTER TABLE outbox ADD COLUMN doubt INTEGER NOT NULL DEFAULT 0;
-- 1 if it was dropped while in flight, and so ends with that attempt.
ALTER TABLE outbox ADD COLUMN drop_wanted INTEGER NOT NULL DEFAULT 0;
-- Hashes of its token, and of the existing message that it concerns, if any.
ALTER TABLE outbox ADD COLUMN credential INTEGER NOT NULL DEFAULT 0;
ALTER TABLE outbox ADD COLUMN message INTEGER NOT NULL DEFAULT 0;

-- The named webhook whose token is added when the call leaves, and a hash of the token under which
-- the call may have been carried out.
ALTER TABLE outbox ADD COLUMN webhook TEXT;
ALTER TABLE outbox ADD COLUMN token_hash INTEGER;
-- A hash of its webhook's name and of the group, if it was made from Alertmanager's notification.
ALTER TABLE outbox ADD COLUMN alert_group INTEGER;
CREATE INDEX outbox_alerts ON outbox (alert_group) WHERE alert_group IS NOT NULL;

-- The latest notification of each group, to tell Alertmanager's retries. Old rows are deleted as
-- new ones come.
CREATE TABLE alert_groups (
    id      INTEGER PRIMARY KEY, -- as in outbox.alert_group
    body    INTEGER NOT NULL,    -- a hash
    call_id INTEGER NOT NULL,    -- of its last message
    at_ms   INTEGER NOT NULL
) STRICT;

CREATE INDEX alert_groups_by_time ON alert_groups (at_ms);

-- The call's space, if Google had answered its credential 401, 403 or 404 three times in a row.
ALTER TABLE deaths ADD COLUMN revoked_in INTEGER;
CREATE INDEX deaths_revoked ON deaths (revoked_in, died_ms) WHERE revoked_in IS NOT NULL;

-- The room on the database's file system at the last heartbeat, and how much of it is kept free.
-- With less than that, queued calls are turned away.
ALTER TABLE runs ADD COLUMN free_bytes INTEGER;
ALTER TABLE runs ADD COLUMN reserve_bytes INTEGER;
-- The machine's uptime at the last heartbeat. It tells commands the gateway's time when the wall
-- clock has just jumped.
ALTER TABLE runs ADD COLUMN uptime_ms INTEGER;

-- SQLite cannot change a CHECK, so the next two tables are made again.

-- One is in force from from_ms to the earlier of until_ms and lifted_ms.
CREATE TABLE new_controls (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    target        TEXT NOT NULL,
    action        TEXT NOT NULL CHECK (action IN ('pause', 'throttle', 'merge')),
    rate          TEXT,    -- of a throttle, as typed
    from_ms       INTEGER NOT NULL,
    until_ms      INTEGER,
    set_by        TEXT NOT NULL,
    reason        TEXT NOT NULL,
    taken_ms      INTEGER, -- when a gateway first read it
    lifted_ms     INTEGER,
    lifted_by     TEXT,    -- NULL if a newer control replaced it
    lift_reason   TEXT,
    lift_taken_ms INTEGER,
    planned_ms    INTEGER  -- when it was set, if that was before from_ms
) STRICT;

INSERT INTO new_controls (id, target, action, rate, from_ms, until_ms, set_by, reason, taken_ms,
                          lifted_ms, lifted_by, lift_reason, lift_taken_ms)
SELECT id, target, action, rate, from_ms, until_ms, set_by, reason, taken_ms,
       lifted_ms, lifted_by, lift_reason, lift_taken_ms FROM controls;
DROP TABLE controls;
ALTER TABLE new_controls RENAME TO controls;

-- Retries, drops and promotions of queued calls. They are carried out in order, a slice at a time.
CREATE TABLE new_orders (
    id           INTEGER PRIMARY KEY AUTOINCREMENT,
    at_ms        INTEGER NOT NULL,
    action       TEXT NOT NULL CHECK (action IN ('retry', 'drop', 'promote')),
    given_by     TEXT NOT NULL,
    target       TEXT NOT NULL,
    first_id     INTEGER NOT NULL,           -- only calls with ids in this range,
    last_id      INTEGER NOT NULL,
    before_ms    INTEGER NOT NULL,           -- accepted up to this instant
    dead_only    INTEGER NOT NULL,
    done_ms      INTEGER,
    calls        INTEGER,                    -- how many it changed
    reason       TEXT NOT NULL DEFAULT '',
    ids          TEXT,                       -- only these, rising, with a space between two
    after_ms     INTEGER NOT NULL DEFAULT 0, -- accepted from this instant on
    waiting_only INTEGER NOT NULL DEFAULT 0,
    with_urgent  INTEGER NOT NULL DEFAULT 0, -- 1 if a drop takes urgent calls too
    sender       TEXT,                       -- part of the sender's name
    pattern      TEXT,                       -- tried on the text; erased once the order is done
    via          TEXT,                       -- the named webhook that a retry goes through
    next_id      INTEGER NOT NULL DEFAULT 0, -- calls before this one have been looked at
    in_flight    INTEGER NOT NULL DEFAULT 0, -- calls to be dropped if their attempt fails
    spared       INTEGER NOT NULL DEFAULT 0, -- urgent calls that a drop left
    whole        INTEGER NOT NULL DEFAULT 0, -- calls left because their message goes as a whole
    taken_apart  INTEGER NOT NULL DEFAULT 0  -- merged messages in doubt that a retry took apart
) STRICT;

INSERT INTO new_orders (id, at_ms, action, given_by, target, first_id, last_id, before_ms,
                        dead_only, done_ms, calls)
SELECT id, at_ms, action, given_by, target, first_id, last_id, before_ms,
       dead_only, done_ms, calls FROM orders;
DROP TABLE orders;
ALTER TABLE new_orders RENAME TO orders;

CREATE INDEX controls_by_end ON controls (coalesce(lifted_ms, until_ms, 9223372036854775807));
CREATE INDEX orders_by_time ON orders (at_ms);
CREATE INDEX orders_undone ON orders (id) WHERE done_ms IS NULL;
-- The members of merged messages that are waiting or dead.
CREATE INDEX calls_members ON calls (merged_into) WHERE merged_into IS NOT NULL AND outcome IN (0, 3);

-- An attempt that succeeded is the last of its call, and is found by going back from when the call
-- ended. Leaving those out of this index saves a tenth of the file. It holds no secret, so its
-- pages need not be zeroed, which would take as much room again.
PRAGMA secure_delete = OFF;
DROP INDEX attempts_by_call;
PRAGMA secure_delete = ON;
CREATE INDEX attempts_by_call ON attempts (call_id) WHERE status / 100 IS NOT 2;

-- The rollup of quota use, which outlives the history. It has a row for each hour and each day (in
-- UTC) in which a subject used a quota, and rows for the minute that it has counted only in part.
CREATE TABLE usage (
    minutes         INTEGER NOT NULL, -- how long it is: 1, 60 or 1440
    start_minute    INTEGER NOT NULL, -- counted from the Unix epoch
    subject_id      INTEGER NOT NULL,
    quota_id        INTEGER NOT NULL,
    attempts        INTEGER NOT NULL,
    offered         INTEGER NOT NULL, -- calls accepted
    http_429        INTEGER NOT NULL,
    peak            INTEGER NOT NULL, -- attempts in its busiest minute
    peak_minute     INTEGER NOT NULL, -- which that was, counted from start_minute
    limit_per_min   INTEGER NOT NULL, -- in that minute
    peak_offered    INTEGER NOT NULL, -- the most calls accepted in any one minute
    minutes_over_80 INTEGER NOT NULL,
    PRIMARY KEY (minutes, start_minute, subject_id, quota_id)
) STRICT, WITHOUT ROWID;

-- The time that the rollup covers. History is pruned only up to its end.
CREATE TABLE usage_extent (
    id      INTEGER PRIMARY KEY CHECK (id = 1),
    from_ms INTEGER NOT NULL,
    to_ms   INTEGER NOT NULL
) STRICT;
