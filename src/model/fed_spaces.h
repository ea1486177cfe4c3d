/* The spaces whose backlogs a project, or anyone, is still adding to. */
#pragma once

#include "model/snapshot.h"

struct fed_space {
    const struct row *row;
    double drain_s; /* left to the caller, to rank the spaces by */
};

struct fed_spaces {
    ARRAY(struct fed_space) list;
};

/* `feeder` is a project or the totals. Needs a transaction. Free the list. */
struct fed_spaces fed_spaces_find(struct model *model, const struct snapshot *snapshot,
                                  const struct row *feeder);
