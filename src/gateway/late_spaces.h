/* Logs when a space's calls become late, and what had become of them when none is late any more. */
#pragma once

#include "core/core.h"
#include "gateway/notices.h"
#include "store/db/store.h"

struct late_spaces;

/* All three must outlast it. */
struct late_spaces *late_spaces_new(struct core *core, struct store *reader,
                                    struct notices *notices);
void late_spaces_free(struct late_spaces *late);
/* Call it at each sample. */
void late_spaces_check(struct late_spaces *late, const struct config *config);
