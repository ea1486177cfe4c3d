/* What a terminal would have left on its screen of a program's output, and in its scrollback. */
#pragma once

#include <stddef.h>

struct transcript;

struct transcript *transcript_new(void);
void transcript_free(struct transcript *transcript);

/* The bytes may end anywhere, even inside a character or an escape sequence. */
void transcript_write(struct transcript *transcript, const char *bytes, size_t size);
/* Scrolls the rows above the cursor off the screen, after which nothing can redraw them. */
void transcript_settle(struct transcript *transcript);
/* The output has ended: scrolls every row off. */
void transcript_finish(struct transcript *transcript);

/* The size of the text that has scrolled off. The rest of the memory used is bounded. */
size_t transcript_scrolled_bytes(const struct transcript *transcript);
/* Takes that text, as a new string. */
char *transcript_take(struct transcript *transcript);
