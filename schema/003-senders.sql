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
