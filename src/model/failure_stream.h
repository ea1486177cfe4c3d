/* Every kind of failure in one stream, oldest first. */
#pragma once

#include "model/model.h"
#include "store/failures.h"

/* What lasts is cut to the range. Needs a transaction. */
void failure_stream_read(struct model *model, int64_t from_ms, int64_t to_ms,
                         failure_visitor *visit, void *context);
