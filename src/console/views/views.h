/* A view is a record of callbacks. The console lists them in screen.c. */
#pragma once

#include "console/state/state.h"

extern const struct view view_overview, view_spaces, view_projects, view_queue, view_events,
    view_incidents, view_usage, view_senders, view_detail, view_call;
