#include "console/ui/terminal.h"

#include "base/mem.h"

#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/signalfd.h>
#include <term.h>
#include <unistd.h>
#include <wctype.h>

/* term.h makes a macro of every capability's name. */
#undef lines

enum {
    ESCAPE_DELAY_MS = 25,
    LINES_PER_NOTCH = 3,
    /* Less than the 30 ms at which a held key repeats. */
    BURST_GAP_MS = 20,
    /* A paste whose end is lost ends after this much silence. */
    PASTE_GAP_MS = 1000,
    MAX_PASTED = 512,
    KEY_PASTE_START = KEY_MAX + 0x1000,
    KEY_PASTE_END,
    /* Stands for a zero byte, and like it means nothing. */
    BLANK_KEY = 0x1F,
};

/* Read from a descriptor, so that none can strike in the middle of a frame. */
static const int heard_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGWINCH, SIGCONT};

struct terminal {
    SCREEN *screen;
    /* A pad, since reading a key from any other window sends that window to the terminal. */
    WINDOW *keyboard;
    bool unicode;
    int signal_fd;
    wchar_t pasted[MAX_PASTED + 1];
    sigset_t old_mask;
    struct sigaction old_actions[COUNT_OF(heard_signals)];
};

bool terminal_check(struct error *error)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return FAIL(error, "the console needs a terminal; in a script or a pipe, use "
                           "'chatquota status'");
    int found;
    const bool known = setupterm(NULL, STDOUT_FILENO, &found) == OK;
    const bool usable = known && tigetstr("cup");
    if (known)
        del_curterm(cur_term);
    const char *name = getenv("TERM");
    return usable || FAIL(error,
                          "TERM is '%s', a terminal that cannot show the console; set it to "
                          "xterm-256color or the like, or use 'chatquota status'",
                          name ? name : "");
}

/* The program's own text stays UTF-8. The user's locale only says whether the terminal's is. */
static bool user_has_unicode(void)
{
    static const char *const variables[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < COUNT_OF(variables); i++) {
        const char *name = getenv(variables[i]);
        if (name && *name)
            return strcasestr(name, "UTF-8") || strcasestr(name, "UTF8");
    }
    return false;
}

/* Whatever TERM says, these are what terminals send. Unknown, they would act as several keys. */
static void define_common_keys(void)
{
    static const struct {
        const char *sequence;
        int code;
    } keys[] = {
        {"\033[A", KEY_UP},    {"\033[B", KEY_DOWN}, {"\033[C", KEY_RIGHT},  {"\033[D", KEY_LEFT},
        {"\033[H", KEY_HOME},  {"\033[F", KEY_END},  {"\033OH", KEY_HOME},   {"\033OF", KEY_END},
        {"\033[1~", KEY_HOME}, {"\033[4~", KEY_END}, {"\033[5~", KEY_PPAGE}, {"\033[6~", KEY_NPAGE},
        {"\033[2~", KEY_IC},   {"\033[3~", KEY_DC},  {"\033[Z", KEY_BTAB},
    };
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (!key_defined(keys[i].sequence))
            define_key(keys[i].sequence, keys[i].code);
}

/* Replaces whatever TERM calls the sequence. */
static void redefine_key(const char *sequence, int code)
{
    define_key(sequence, 0);
    define_key(sequence, code);
}

/* In the mode that curses sets, the keypad sends ESC O and a letter. */
static void define_keypad(void)
{
    static const char letters[] = "pqrstuvwxyjklmnoXM", meanings[] = "0123456789*+,-./=\n";
    for (size_t i = 0; letters[i]; i++)
        redefine_key((const char[]){'\033', 'O', letters[i], '\0'}, meanings[i]);
}

/* Asks the terminal to mark the start and end of pasted text. Curses has no call for this. */
static void bracket_pastes(bool on)
{
    dprintf(STDOUT_FILENO, "\033[?2004%c", on ? 'h' : 'l');
}

static void release_signals(struct terminal *terminal)
{
    for (size_t i = 0; i < COUNT_OF(heard_signals); i++)
        sigaction(heard_signals[i], &terminal->old_actions[i], NULL);
    struct signalfd_siginfo answered;
    while (read(terminal->signal_fd, &answered, sizeof answered) > 0)
        continue;
    close(terminal->signal_fd);
    pthread_sigmask(SIG_SETMASK, &terminal->old_mask, NULL);
}

struct terminal *terminal_open(struct error *error)
{
    if (!terminal_check(error))
        return NULL;
    struct terminal *terminal = mem_zeroed(sizeof *terminal);
    sigset_t heard;
    sigemptyset(&heard);
    for (size_t i = 0; i < COUNT_OF(heard_signals); i++) {
        sigaddset(&heard, heard_signals[i]);
        sigaction(heard_signals[i], NULL, &terminal->old_actions[i]);
    }
    pthread_sigmask(SIG_BLOCK, &heard, &terminal->old_mask);
    terminal->signal_fd = signalfd(-1, &heard, SFD_CLOEXEC | SFD_NONBLOCK);
    terminal->screen = terminal->signal_fd < 0 ? NULL : newterm(NULL, stdout, stdin);
    if (!terminal->screen) {
        error_set(error, "cannot take over the terminal: %s", strerror(errno));
        release_signals(terminal);
        free(terminal);
        return NULL;
    }

    /* Until its first endwin, ncurses makes a system call for every move of the cursor. After it,
     * a frame is one write. */
    endwin();
    refresh();

    terminal->unicode = user_has_unicode() && strcmp(nl_langinfo(CODESET), "UTF-8") == 0;
    const char *no_colour = getenv("NO_COLOR");
    if (!no_colour || !*no_colour)
        paint_start_colours();
    raw();
    noecho();
    terminal->keyboard = mem_checked(newpad(1, 1));
    nodelay(terminal->keyboard, TRUE);
    keypad(terminal->keyboard, TRUE);
    define_common_keys();
    define_keypad();
    redefine_key("\033[200~", KEY_PASTE_START);
    redefine_key("\033[201~", KEY_PASTE_END);
    bracket_pastes(true);
    set_escdelay(ESCAPE_DELAY_MS);
    mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
    mouseinterval(0);
    return terminal;
}

void terminal_close(struct terminal *terminal)
{
    bracket_pastes(false);
    delwin(terminal->keyboard);
    endwin();
    delscreen(terminal->screen);
    release_signals(terminal);
    free(terminal);
}

static struct input read_mouse(void)
{
    MEVENT event;
    if (getmouse(&event) != OK)
        return (struct input){.kind = INPUT_NONE};
    if (event.bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED))
        return (struct input){INPUT_WHEEL, .lines = event.bstate & BUTTON4_PRESSED
                                                        ? -LINES_PER_NOTCH
                                                        : LINES_PER_NOTCH};
    return (struct input){event.bstate & BUTTON1_PRESSED ? INPUT_CLICK : INPUT_NONE, .y = event.y,
                          .x = event.x};
}

static bool await_input(int timeout_ms)
{
    struct pollfd keyboard = {.fd = STDIN_FILENO, .events = POLLIN};
    return poll(&keyboard, 1, timeout_ms) > 0;
}

/* Gives 0 if none comes in that time. */
static int read_key(const struct terminal *terminal, int timeout_ms)
{
    wint_t code;
    int result = wget_wch(terminal->keyboard, &code);
    if (result == ERR && timeout_ms && await_input(timeout_ms))
        result = wget_wch(terminal->keyboard, &code);
    if (result == ERR)
        return 0;
    return result == KEY_CODE_YES ? FUNCTION_KEY((int)code) : code ? (int)code : BLANK_KEY;
}

/* Leaves the key to be read. */
static int peek_key(const struct terminal *terminal, int timeout_ms)
{
    const int key = read_key(terminal, timeout_ms);
    if (key > 0)
        unget_wch((wchar_t)key);
    else if (key < 0)
        ungetch(-key);
    return key;
}

/*
 * Call it after an Escape. A key that curses does not know comes as its whole sequence at once,
 * whose letters would act as commands.
 */
static bool skip_unknown_sequence(const struct terminal *terminal)
{
    int key = peek_key(terminal, 0);
    if (key != '[' && key != 'O')
        return false;
    read_key(terminal, 0);
    while ((key = read_key(terminal, 0)) > 0 && key < '@')
        continue;
    return true;
}

/* Takes in all of a paste, however long, and keeps its start with a space between two lines. */
static const wchar_t *read_paste(struct terminal *terminal)
{
    size_t length = 0;
    bool broken = false;
    for (int key; (key = read_key(terminal, PASTE_GAP_MS)) && key != FUNCTION_KEY(KEY_PASTE_END);) {
        const bool printable = key > 0 && iswprint((wint_t)key);
        if (printable && length + 1 < MAX_PASTED) {
            if (broken && length)
                terminal->pasted[length++] = L' ';
            terminal->pasted[length++] = (wchar_t)key;
        }
        broken = !printable;
    }
    terminal->pasted[length] = L'\0';
    return terminal->pasted;
}

static struct input input_of(struct terminal *terminal, int key)
{
    if (key == FUNCTION_KEY(KEY_MOUSE))
        return read_mouse();
    if (key == FUNCTION_KEY(KEY_PASTE_START))
        return (struct input){INPUT_PASTE, .pasted = read_paste(terminal)};
    if (key == FUNCTION_KEY(KEY_RESIZE) || (key == ESCAPE_KEY && skip_unknown_sequence(terminal)))
        return (struct input){.kind = INPUT_NONE};
    if (key == '\r' || key == FUNCTION_KEY(KEY_ENTER))
        return (struct input){INPUT_KEY, .key = ENTER_KEY};
    if (key == '\b' || key == FUNCTION_KEY(KEY_BACKSPACE))
        return (struct input){INPUT_KEY, .key = BACKSPACE_KEY};
    return (struct input){INPUT_KEY, .key = key};
}

/* Gives false if nothing has been typed. */
static bool read_typed(struct terminal *terminal, struct input *input)
{
    const int key = read_key(terminal, 0);
    if (!key)
        return false;
    *input = input_of(terminal, key);
    /* The cursor keys and the mouse do no harm, so they act without the wait. */
    input->followed =
        peek_key(terminal, key > 0 || input->kind == INPUT_PASTE ? BURST_GAP_MS : 0) != 0;
    return true;
}

static struct input read_signal(const struct terminal *terminal)
{
    struct signalfd_siginfo signal;
    if (read(terminal->signal_fd, &signal, sizeof signal) != sizeof signal)
        return (struct input){.kind = INPUT_NONE};
    if (signal.ssi_signo != SIGWINCH && signal.ssi_signo != SIGCONT)
        return (struct input){.kind = INPUT_END};
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
        resize_term(size.ws_row, size.ws_col);
    /* A shell that had the terminal meanwhile has turned this off. */
    bracket_pastes(true);
    terminal_repaint();
    return (struct input){.kind = INPUT_NONE};
}

struct input terminal_read(struct terminal *terminal, int64_t timeout_ms)
{
    struct input input = {.kind = INPUT_NONE};
    if (read_typed(terminal, &input))
        return input;
    struct pollfd sources[] = {{.fd = terminal->signal_fd, .events = POLLIN},
                               {.fd = STDIN_FILENO, .events = POLLIN}};
    if (poll(sources, COUNT_OF(sources), (int)timeout_ms) <= 0)
        return input;
    if (sources[1].revents & (POLLHUP | POLLERR | POLLNVAL))
        return (struct input){.kind = INPUT_END};
    if (sources[0].revents)
        return read_signal(terminal);
    read_typed(terminal, &input);
    return input;
}

struct area terminal_begin_frame(const struct terminal *terminal)
{
    erase();
    return (struct area){0, 0, (uint16_t)LINES, (uint16_t)COLS, terminal->unicode};
}

void terminal_end_frame(struct pen cursor)
{
    const bool shown = pen_room(&cursor) > 0;
    curs_set(shown);
    leaveok(stdscr, !shown);
    move(cursor.y, cursor.x);
    refresh();
}

void terminal_repaint(void)
{
    clearok(curscr, TRUE);
}

/* Curses' own handler gives the terminal back, stops, and takes it again. */
void terminal_suspend(void)
{
    bracket_pastes(false);
    kill(0, SIGTSTP);
    bracket_pastes(true);
}
