/* Logs and records when a space's calls become late, and when none is late any more. */
#pragma once

#include "core/core.h"
#include "gateway/notices.h"
#include "gateway/notify/lookout.h"
#include "journal/journal.h"
#include "store/db/store.h"

struct late_spaces;

/* The arguments must outlast the result. */
struct late_spaces *late_spaces_new(struct core *core, struct store *reader,
                                    struct journal *journal, struct notices *notices,
                                    struct lookout *lookout);
void late_spaces_free(struct late_spaces *late);
/* Logs the spaces that have become late or recovered. Runs at each sample. */
void late_spaces_check(struct late_spaces *late, const struct config *config);
