/* The console without its loop: making it, drawing a frame, and acting on input. */
#pragma once

#include "console/state/state.h"
#include "console/ui/terminal.h"

/* Its controls are off if there is a reason, or if the database cannot take them. */
struct console *screen_new(struct model *model, const char *why_read_only);
void screen_free(struct console *console);

/* These two need a transaction. */
bool screen_take_snapshot(struct console *console, struct error *error);
/* Gives the place of the cursor. */
struct pen screen_draw(struct console *console, struct area screen);

void screen_handle(struct console *console, struct input input);
