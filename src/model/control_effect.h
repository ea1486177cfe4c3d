/* What a control does, and for how long, for the commands and the console to tell alike. */
#pragma once

#include "model/model.h"
#include "model/wording.h"
#include "store/controls.h"

#define MERGE_ADVICE "Queued messages that wait together go as one, with nothing left out."
#define MUTE_ADVICE                                                                                \
    "New queued messages are acknowledged and counted, but never stored or sent. Urgent and "      \
    "relayed calls still go."

/* "for 10m", "until resumed", "from 2026-03-01 22:00:00 for 2h" */
struct phrase control_term(const struct control *control);
/* "cron in ops", or only `title` for every sender. */
struct sentence sender_within(const struct sender_filter *sender, const char *title);
/* " (except urgent calls)", " (matching messages)" or empty. Never the pattern itself. */
const char *control_exception(const struct control *control);
/* "ops to 1/s for 10m", "cron in ops for 1h", where `title` names the target. */
struct sentence control_scope(const struct control *control, const char *title);
/* "Paused ops for 10m.", "Planned to pause ops from …" */
struct sentence control_news(const struct control *control, const char *title);
/* Gives false only for another space's control, or another project's. */
bool control_may_bear_on(const struct control *control, const struct target *target);

/*
 * "the quota allows only 1/s" for a throttle that is too high to slow the target's calls; else
 * empty. `charged` are the quotas of its own that the target has used.
 */
struct phrase throttle_excess(const struct config *config, const struct target *target,
                              quota_set charged, const struct throttle *throttle);
/* The same for any control, by the record at that instant. Needs a transaction. */
struct phrase throttle_excess_at(struct model *model, int64_t at_ms, const struct control *control);
