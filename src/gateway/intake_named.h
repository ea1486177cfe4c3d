/* The routes of a named webhook: one for each format that a sender may speak. */
#pragma once

#include "gateway/intake_steps.h"

/* The step for any path under WEBHOOK_ROUTE. */
int32_t intake_serve_named(struct intake *intake);
