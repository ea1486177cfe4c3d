/* The view that explains the keys, from their table, and the words on the screen. */
#pragma once

#include "console/state/state.h"

extern const struct view view_help;
