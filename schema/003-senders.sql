-- Senders that are pruned with their calls, and reloads that get an answer.

-- How many rows of calls name the sender. It is deleted with the last of them. 0 in an export.
ALTER TABLE senders ADD COLUMN call_count INTEGER NOT NULL DEFAULT 0;
UPDATE senders SET call_count = counted
FROM (SELECT sender_id, count(*) AS counted FROM calls WHERE sender_id IS NOT NULL GROUP BY sender_id)
WHERE id = sender_id;
DELETE FROM senders WHERE call_count = 0;

-- "chatquota reload" adds 1 to reloads_asked. The gateway reloads, and copies that number to
-- reloads_answered, with its reason if it kept the old settings.
ALTER TABLE runs ADD COLUMN reloads_asked INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN reloads_answered INTEGER NOT NULL DEFAULT 0;
ALTER TABLE runs ADD COLUMN reload_refusal TEXT;
-- 1 if, at that answer, the settings named other listen addresses than those in use.
ALTER TABLE runs ADD COLUMN needs_restart INTEGER NOT NULL DEFAULT 0;

-- A hash of the thread that a new message goes in, or of its group of alerts. A call never passes
-- an earlier call of its space that has the same.
ALTER TABLE calls ADD COLUMN thread INTEGER;
UPDATE calls SET thread = alert_group & 4294967295 FROM outbox
WHERE alert_group IS NOT NULL AND id = call_id;

-- outbox.doubt gains the value 3: the call may have been carried out, and must not be repeated.
UPDATE outbox SET doubt = 3 WHERE unsure;
ALTER TABLE outbox DROP COLUMN unsure;
-- A message that a crash left with no reply must keep its requestId, and so is never merged.
UPDATE outbox SET doubt = 2 FROM calls
WHERE id = call_id AND doubt = 0 AND body_bytes IS NOT NULL AND merged_into IS NULL
  AND EXISTS (SELECT 1 FROM attempts a
              WHERE a.call_id = id AND status / 100 IS NOT 2 AND status IS NULL);

-- Merging was off unless a setting said otherwise, and the first schema had no such setting.
INSERT OR IGNORE INTO settings (from_ms, name, value)
SELECT DISTINCT from_ms, 'merge.after', 'off' FROM settings;

-- The calls that an order names by id. The rows are deleted once the order is done.
CREATE TABLE order_ids (
    order_id INTEGER NOT NULL,
    call_id  INTEGER NOT NULL,
    PRIMARY KEY (order_id, call_id)
) STRICT, WITHOUT ROWID;

-- How many ids the order names; 0 if it selects by a range alone.
ALTER TABLE orders ADD COLUMN id_count INTEGER NOT NULL DEFAULT 0;
UPDATE orders SET id_count = length(ids) - length(replace(ids, ' ', '')) + 1 WHERE ids IS NOT NULL;
INSERT OR IGNORE INTO order_ids (order_id, call_id)
SELECT orders.id, CAST(value AS INTEGER)
FROM orders, json_each('[' || replace(json_quote(ids), ' ', '","') || ']')
WHERE done_ms IS NULL AND ids IS NOT NULL;
ALTER TABLE orders DROP COLUMN ids;

-- SQLite cannot change a CHECK, so this table is made again.
-- A control is in force from from_ms to the earlier of until_ms and lifted_ms.
CREATE TABLE new_controls (
    id            INTEGER PRIMARY KEY AUTOINCREMENT,
    target        TEXT NOT NULL,
    action        TEXT NOT NULL CHECK (action IN ('pause', 'throttle', 'mute', 'merge')),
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
    planned_ms    INTEGER, -- when it was set, if that was before from_ms
    sender        TEXT,    -- as --sender takes it; NULL for every sender
    except_urgent INTEGER NOT NULL DEFAULT 0, -- 1 if a pause lets urgent calls through
    pattern       TEXT     -- that a mute's messages match; empty once the mute has ended
) STRICT;

INSERT INTO new_controls SELECT *, NULL, 0, NULL FROM controls;
DROP TABLE controls;
ALTER TABLE new_controls RENAME TO controls;
CREATE INDEX controls_by_end ON controls (coalesce(lifted_ms, until_ms, 9223372036854775807));
CREATE INDEX controls_quoting ON controls (id) WHERE pattern <> '';

-- Dropped calls that a mute took. Such a call's row in calls has the failure 'muted'.
ALTER TABLE subjects ADD COLUMN muted INTEGER NOT NULL DEFAULT 0;
ALTER TABLE samples ADD COLUMN muted INTEGER NOT NULL DEFAULT 0;
-- How many waiting calls are urgent, and when the oldest of them was accepted.
ALTER TABLE subjects ADD COLUMN urgent_waiting INTEGER NOT NULL DEFAULT 0;
ALTER TABLE samples ADD COLUMN urgent_waiting INTEGER NOT NULL DEFAULT 0;
ALTER TABLE subjects ADD COLUMN oldest_urgent_ms INTEGER;
ALTER TABLE samples ADD COLUMN oldest_urgent_ms INTEGER;
-- 1 if the hold is a pause or throttle on some senders only.
ALTER TABLE subjects ADD COLUMN hold_of_sender INTEGER NOT NULL DEFAULT 0;
ALTER TABLE samples ADD COLUMN hold_of_sender INTEGER NOT NULL DEFAULT 0;

-- The name of the machine that the gateway ran on. It is not exported.
ALTER TABLE runs ADD COLUMN host TEXT;

-- How the console came by the order's ids: 0 one by one, 1 as a whole list, 2 by sender, 3 by like
-- text, 4 by a filter. A filter may quote a message, so its text is not stored.
ALTER TABLE orders ADD COLUMN chosen_by INTEGER NOT NULL DEFAULT 0;

-- Each time that a space, or a project's calls with no space, became late or stopped being late.
CREATE TABLE late_changes (
    id         INTEGER PRIMARY KEY,
    at_ms      INTEGER NOT NULL,
    target     TEXT NOT NULL,
    late       INTEGER NOT NULL, -- 1 as it begins, 0 as it ends
    wait_ms    INTEGER NOT NULL, -- gateway.late_after as it begins; the longest wait as it ends
    lasted_ms  INTEGER NOT NULL, -- 0 as it begins
    lost_calls INTEGER NOT NULL  -- that died, failed or were dropped meanwhile
) STRICT;
CREATE INDEX late_changes_by_time ON late_changes (at_ms);

-- What each group of alerts has been or will be told, as hashes. A row is deleted when one of the
-- group's messages is lost, and the oldest rows are deleted when the weights add up to too much.
DROP TABLE alert_groups;
CREATE TABLE alert_groups (
    id       INTEGER PRIMARY KEY, -- as in outbox.alert_group
    summary  INTEGER NOT NULL,    -- a hash of the alerts that fire
    since_id INTEGER NOT NULL,    -- the first call of the last notification that listed everything
    call_id  INTEGER NOT NULL,    -- the first call of the latest notification
    at_ms    INTEGER NOT NULL,
    weight   INTEGER NOT NULL,
    marks    BLOB NOT NULL        -- 16 bytes for each alert
) STRICT;

CREATE INDEX alert_groups_by_age ON alert_groups (call_id, weight);
CREATE INDEX alert_groups_by_thread ON alert_groups (id & 4294967295);

-- A request's whole target and headers, sealed under the gateway's key. Its target and headers
-- columns keep only what carries no credential. NULL if that is all.
ALTER TABLE outbox ADD COLUMN sealed BLOB;
ALTER TABLE outbox ADD COLUMN has_bearer INTEGER NOT NULL DEFAULT 0;
-- The bearer token that a retry gives its calls, sealed for the gateway; empty once it is done.
ALTER TABLE orders ADD COLUMN token BLOB;
ALTER TABLE outbox ADD COLUMN fresh_token BLOB;
-- What a command seals such a token with.
ALTER TABLE record ADD COLUMN public_key BLOB;
-- 1 until a gateway has sealed an older version's tokens, and erased their copies.
ALTER TABLE record ADD COLUMN has_clear_tokens INTEGER NOT NULL DEFAULT 0;
UPDATE record SET has_clear_tokens = 1 WHERE origin = 'gateway';

-- Where notices go. The gateway's heartbeat keeps these rows current. They are not exported.
CREATE TABLE destinations (
    setting TEXT PRIMARY KEY, -- notify.webhook or notify.url_file
    greeted INTEGER NOT NULL, -- a hash of the URL that has had its first notice, or 0
    failure TEXT NOT NULL     -- of the last try; empty if that worked
) STRICT, WITHOUT ROWID;
