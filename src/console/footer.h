/* The foot of the screen: the keys that matter most now, news of the last action, and prompts. */
#pragma once

#include "console/state/state.h"

void footer_draw(struct console *console, struct area area);
/* Over the foot of the area, while there is a notice. */
void footer_draw_notice(const struct console *console, struct area area);

/* For the open prompt. Gives false for a key that it leaves to the console. */
bool footer_type(struct console *console, int key);
/* Goes into an open prompt that takes text, and else nowhere. The text is printable. */
void footer_paste(struct console *console, const wchar_t *text);
/* Draws the prompt over the foot of the screen, and gives the place of the cursor. */
struct pen footer_draw_prompt(struct console *console, struct area screen);
