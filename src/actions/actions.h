/* What operators' controls and orders share, for the commands and the console alike. */
#pragma once

#include "model/model.h"

#define REASON_FLAG                                                                                \
    {                                                                                              \
        .name = "reason", .value = "TEXT", .help = "why, for the record"                           \
    }

/* Fails, saying why, unless controls and orders can be written to this database. */
bool action_is_possible(struct model *model, struct error *error);
/* `reason` may be NULL. */
bool action_check_reason(const char *reason, struct error *error);
/* Begins a write transaction, and gives the present by the record's clock. */
int64_t action_begin(struct store *store);
/* Who is acting: under sudo, the person who ran it. */
struct phrase action_operator(void);
