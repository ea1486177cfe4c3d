/* Help for an operator who has named a sender that the record does not have. */
#pragma once

#include "call/sender.h"
#include "model/wording.h"

/*
 * "no sender matches 'cron'; the nearest: '10.0.0.7 crond'", or empty if a sender matches.
 * Reads every sender's name, and needs a transaction.
 */
struct sentence nearest_senders(struct store *store, const struct sender_filter *filter);
