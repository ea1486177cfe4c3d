/* The terminal: taking it over, waiting for what it says, and giving it back. */
#pragma once

#include "base/error.h"
#include "console/ui/paint.h"

#include <stddef.h>

struct terminal;

enum input_kind {
    INPUT_NONE, /* the time passed, or the size changed */
    INPUT_KEY,
    INPUT_PASTE,
    INPUT_CLICK,
    INPUT_WHEEL,
    INPUT_END, /* a signal to stop, or the terminal went away */
};

struct input {
    enum input_kind kind;
    int key;               /* a character, or FUNCTION_KEY of one of curses' codes */
    int y, x;              /* of a click */
    int lines;             /* that the wheel turned; up is below zero */
    const wchar_t *pasted; /* on one line; lasts until the next read */
    bool followed;         /* more input came right behind it, faster than anyone types */
};

/* Below zero, since curses' codes are also the numbers of characters. */
#define FUNCTION_KEY(code) (-(code))
#define CONTROL_KEY(letter) ((letter)&0x1F)

enum {
    ENTER_KEY = '\n',
    ESCAPE_KEY = 0x1B,
    BACKSPACE_KEY = 0x7F,
};

/* Fails if there is no terminal, or if TERM names none that can address its screen. */
bool terminal_check(struct error *error);
struct terminal *terminal_open(struct error *error);
void terminal_close(struct terminal *terminal);

struct input terminal_read(struct terminal *terminal, int64_t timeout_ms);

/* Gives the whole screen, blank. Only what differs from the last frame is then sent. */
struct area terminal_begin_frame(const struct terminal *terminal);
/* The cursor is shown at the pen, if that has room. */
void terminal_end_frame(struct pen cursor);
/* Makes the next frame send everything. */
void terminal_repaint(void);
/* Returns when the shell continues the job. */
void terminal_suspend(void);
