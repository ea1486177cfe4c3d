#include "message/transcript.h"

#include "base/clock.h"
#include "base/mem.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#define REPLACEMENT "\uFFFD"

enum {
    ROWS = 100,
    /* A longer line goes on in the next row, and is one line again in the text. */
    COLUMNS = 4096,
    /* Programs find the right edge by moving far beyond it. */
    MAX_JUMP_COLUMN = 255,
    TAB_COLUMNS = 8,
    MAX_SEQUENCE_BYTES = 4096,
    MAX_CODE_POINT = 0x10FFFF,
    INCOMPLETE = 0,
};

/* A character with its accents. Empty in the later columns of a tab or a wide character. */
struct screen_cell {
    char text[12];
};

static const struct screen_cell blank = {" "};

struct screen_row {
    ARRAY(struct screen_cell) cells;
    bool wraps;
};

struct cursor {
    size_t row, column;
};

struct transcript {
    struct screen_row rows[ROWS];
    struct cursor cursor, saved;
    bool is_placed;     /* the cursor was sent to a row and column, and has written nothing since */
    bool is_alternate;  /* the rows are the passing screen of a full-screen program */
    ARRAY(char) unread; /* the start of a character or sequence */
    FILE *scrolled;
    char *text;
    size_t text_size;
};

struct transcript *transcript_new(void)
{
    struct transcript *transcript = mem_zeroed(sizeof *transcript);
    transcript->scrolled = mem_checked(open_memstream(&transcript->text, &transcript->text_size));
    return transcript;
}

void transcript_free(struct transcript *transcript)
{
    fclose(transcript->scrolled);
    free(transcript->text);
    for (size_t i = 0; i < ROWS; i++)
        free(transcript->rows[i].cells.items);
    free(transcript->unread.items);
    free(transcript);
}

static void scroll(struct transcript *transcript)
{
    const struct screen_row top = transcript->rows[0];
    for (size_t i = 0; i < top.cells.count; i++)
        fputs(top.cells.items[i].text, transcript->scrolled);
    if (!top.wraps)
        fputc('\n', transcript->scrolled);
    free(top.cells.items);
    memmove(transcript->rows, transcript->rows + 1, (ROWS - 1) * sizeof top);
    transcript->rows[ROWS - 1] = (struct screen_row){0};
    transcript->cursor.row -= transcript->cursor.row > 0;
    transcript->saved.row -= transcript->saved.row > 0;
}

static void scroll_all(struct transcript *transcript)
{
    size_t used = ROWS;
    while (used && !transcript->rows[used - 1].cells.count)
        used--;
    for (; used; used--)
        scroll(transcript);
}

static void start_next_row(struct transcript *transcript)
{
    if (transcript->cursor.row == ROWS - 1)
        scroll(transcript);
    transcript->cursor = (struct cursor){transcript->cursor.row + 1, 0};
}

/* Blanks a tab or wide character that lies across the left edge of the column. */
static void cut_before(struct screen_row *row, size_t column)
{
    if (column >= row->cells.count || *row->cells.items[column].text)
        return;
    while (!*row->cells.items[column].text)
        column--;
    do
        row->cells.items[column++] = blank;
    while (column < row->cells.count && !*row->cells.items[column].text);
}

static void erase(struct screen_row *row, size_t from, size_t to)
{
    cut_before(row, from);
    cut_before(row, to);
    if (to < row->cells.count) {
        for (size_t i = from; i < to; i++)
            row->cells.items[i] = blank;
    } else if (from < row->cells.count) {
        row->cells.count = from;
        row->wraps = false;
    }
}

static void put(struct transcript *transcript, const char *bytes, size_t size, size_t width)
{
    if (transcript->cursor.column + width > COLUMNS) {
        transcript->rows[transcript->cursor.row].wraps = true;
        start_next_row(transcript);
    }
    struct screen_row *row = &transcript->rows[transcript->cursor.row];
    const size_t column = transcript->cursor.column;
    while (row->cells.count < column + width)
        *ARRAY_PUSH(&row->cells) = blank;
    cut_before(row, column);
    cut_before(row, column + width);
    memset(&row->cells.items[column], 0, width * sizeof(struct screen_cell));
    memcpy(row->cells.items[column].text, bytes, size);
    transcript->is_placed = false;
    transcript->cursor.column += width;
}

/* Adds an accent to the character before the cursor. Gives false if there is no place for it. */
static bool combine(struct transcript *transcript, const char *bytes, size_t size)
{
    const struct screen_row *row = &transcript->rows[transcript->cursor.row];
    if (!transcript->cursor.column || transcript->cursor.column > row->cells.count)
        return false;
    struct screen_cell *cell = &row->cells.items[transcript->cursor.column - 1];
    while (!*cell->text)
        cell--;
    if (strlen(cell->text) + size >= sizeof cell->text)
        return false;
    strncat(cell->text, bytes, size);
    return true;
}

static void move_to(struct transcript *transcript, int64_t row, int64_t column)
{
    transcript->cursor.row = (size_t)min_i64(max_i64(row, 0), ROWS - 1);
    const int64_t edge =
        max_i64((int64_t)transcript->rows[transcript->cursor.row].cells.count, MAX_JUMP_COLUMN);
    transcript->cursor.column = (size_t)min_i64(max_i64(column, 0), edge);
}

/* A tab at the end of a row stays a tab, so that a makefile can be pasted. */
static void tab(struct transcript *transcript)
{
    const size_t width = TAB_COLUMNS - transcript->cursor.column % TAB_COLUMNS;
    if (transcript->cursor.column >= transcript->rows[transcript->cursor.row].cells.count)
        put(transcript, "\t", 1, width);
    else
        transcript->cursor.column += width;
}

static void obey_control(struct transcript *transcript, wchar_t code)
{
    if (code == '\n' || code == '\v' || code == '\f')
        start_next_row(transcript);
    else if (code == '\r')
        transcript->cursor.column = 0;
    else if (code == '\b')
        transcript->cursor.column -= transcript->cursor.column > 0;
    else if (code == '\t')
        tab(transcript);
}

enum erased_side {
    ERASE_AFTER,
    ERASE_BEFORE,
    ERASE_BOTH,
};

/* Erases from the cursor to the start of row `first`, to the end of row `last`, or both. */
static void erase_rows(struct transcript *transcript, int64_t side, size_t first, size_t last)
{
    const struct cursor at = transcript->cursor;
    for (size_t i = first; i <= last; i++) {
        if (side == ERASE_BOTH || (side == ERASE_AFTER && i > at.row) ||
            (side == ERASE_BEFORE && i < at.row))
            erase(&transcript->rows[i], 0, COLUMNS);
        else if (side == ERASE_AFTER && i == at.row)
            erase(&transcript->rows[i], at.column, COLUMNS);
        else if (side == ERASE_BEFORE && i == at.row)
            erase(&transcript->rows[i], 0, at.column + 1);
    }
}

/* The main screen's lines are kept as scrollback, since an error may be among them. */
static void clear_screen(struct transcript *transcript)
{
    if (transcript->is_alternate)
        erase_rows(transcript, ERASE_BOTH, 0, ROWS - 1);
    else
        scroll_all(transcript);
}

/* A progress display also erases from the top row down, but gets there by moving up. */
static void erase_in_screen(struct transcript *transcript, int64_t side)
{
    const bool is_home =
        transcript->is_placed && !transcript->cursor.row && !transcript->cursor.column;
    if (side == ERASE_BOTH || (side == ERASE_AFTER && is_home))
        clear_screen(transcript);
    else
        erase_rows(transcript, side, 0, ROWS - 1);
}

/* `modes` follows ESC [ ?. Only the three modes that switch screens change the text. */
static void obey_modes(struct transcript *transcript, const char *modes)
{
    bool switches = false;
    char *rest;
    do {
        const int64_t mode = strtoll(modes, &rest, 10);
        switches |= mode == 47 || mode == 1047 || mode == 1049;
        modes = rest + 1;
    } while (*rest == ';');
    if (switches && *rest == (transcript->is_alternate ? 'l' : 'h')) {
        clear_screen(transcript);
        transcript->is_alternate = !transcript->is_alternate;
        transcript->cursor = transcript->saved = (struct cursor){0};
    }
}

/* `parameters` follows ESC [, and ends with the letter that names the command. */
static void obey_command(struct transcript *transcript, const char *parameters)
{
    char *rest;
    const int64_t first = min_i64(strtoll(parameters, &rest, 10), COLUMNS);
    const int64_t second = *rest == ';' ? min_i64(strtoll(rest + 1, &rest, 10), COLUMNS) : 0;
    const int64_t count = max_i64(first, 1);
    const struct cursor at = transcript->cursor;
    const int64_t row = (int64_t)at.row, column = (int64_t)at.column;
    const struct {
        char command;
        int64_t row, column;
    } moves[] = {
        {'A', row - count, column},
        {'B', row + count, column},
        {'C', row, column + count},
        {'D', row, column - count},
        {'E', row + count, 0},
        {'F', row - count, 0},
        {'G', row, count - 1},
        {'d', count - 1, column},
        {'H', count - 1, max_i64(second, 1) - 1},
        {'f', count - 1, max_i64(second, 1) - 1},
        {'u', (int64_t)transcript->saved.row, (int64_t)transcript->saved.column},
    };
    for (size_t i = 0; i < COUNT_OF(moves); i++)
        if (*rest == moves[i].command)
            move_to(transcript, moves[i].row, moves[i].column);
    transcript->is_placed |= *rest == 'H' || *rest == 'f';
    if (*parameters == '?')
        obey_modes(transcript, parameters + 1);
    else if (*rest == 's')
        transcript->saved = at;
    else if (*rest == 'J')
        erase_in_screen(transcript, first);
    else if (*rest == 'K')
        erase_rows(transcript, first, at.row, at.row);
    else if (*rest == 'X')
        erase(&transcript->rows[at.row], at.column, at.column + (size_t)count);
}

/* `sequence` follows an ESC. Colours, titles and the like are passed over. */
static void obey_sequence(struct transcript *transcript, const char *sequence)
{
    static const struct {
        char letter;
        const char *command;
    } short_forms[] = {{'7', "s"},      {'8', "u"},  {'M', "A"},
                       {'c', "?1049l"}, {'c', "2J"}, {'c', "H"}};
    if (*sequence == '[')
        obey_command(transcript, sequence + 1);
    for (size_t i = 0; i < COUNT_OF(short_forms); i++)
        if (*sequence == short_forms[i].letter)
            obey_command(transcript, short_forms[i].command);
}

/*
 * The length of the ECMA-48 sequence at `at`, or INCOMPLETE. A malformed sequence is its ESC alone,
 * so that no words are lost with it. A zero byte follows the `size` bytes.
 */
static size_t sequence_bytes(const char *at, size_t size)
{
    size_t length = 1;
    bool is_ended;
    if (at[1] && strchr("]PX^_", at[1])) {
        length = 2 + strcspn(at + 2, "\a\x1B\r\n");
        const bool has_escape = at[length] == '\x1B';
        length += has_escape;
        is_ended = at[length] == (has_escape ? '\\' : '\a');
    } else {
        const bool is_command = at[1] == '[';
        const char lowest_final = is_command ? '@' : '0';
        for (length += is_command; at[length] >= ' ' && at[length] < lowest_final;)
            length++;
        is_ended = at[length] >= lowest_final && at[length] <= '~';
    }
    if (length >= MAX_SEQUENCE_BYTES)
        return 1;
    return is_ended ? length + 1 : length == size ? INCOMPLETE : 1;
}

/* Each of these gives the number of bytes that it used, or INCOMPLETE. */
static size_t read_sequence(struct transcript *transcript, const char *at, size_t size,
                            bool is_last)
{
    const size_t length = sequence_bytes(at, size);
    if (length > 1)
        obey_sequence(transcript, at + 1);
    return length == INCOMPLETE && is_last ? 1 : length;
}

static size_t read_character(struct transcript *transcript, const char *at, size_t size,
                             bool is_last)
{
    wchar_t character;
    const size_t length = mbrtowc(&character, at, size, &(mbstate_t){0});
    if (length == (size_t)-2 && !is_last)
        return INCOMPLETE;
    if (length == 0 || length > size || character > MAX_CODE_POINT) {
        put(transcript, REPLACEMENT, strlen(REPLACEMENT), 1);
        return 1;
    }
    const int width = wcwidth(character);
    if (character < ' ' || (character >= 0x7F && character < 0xA0))
        obey_control(transcript, character);
    else if (width != 0 || !combine(transcript, at, length))
        put(transcript, at, length, (size_t)max_i64(width, 1));
    return length;
}

static void read_bytes(struct transcript *transcript, const char *bytes, size_t size, bool is_last)
{
    const size_t total = transcript->unread.count + size;
    char *unread = mem_grow(transcript->unread.items, &transcript->unread.capacity, total + 1, 1);
    *(char *)mempcpy(unread + transcript->unread.count, bytes, size) = '\0';
    size_t at = 0;
    for (size_t used = 1; at < total && used != INCOMPLETE; at += used)
        used = (unread[at] == '\x1B' ? read_sequence : read_character)(transcript, unread + at,
                                                                       total - at, is_last);
    transcript->unread.items = memmove(unread, unread + at, total - at);
    transcript->unread.count = total - at;
}

void transcript_write(struct transcript *transcript, const char *bytes, size_t size)
{
    read_bytes(transcript, bytes, size, false);
}

void transcript_settle(struct transcript *transcript)
{
    while (transcript->cursor.row > 0)
        scroll(transcript);
}

void transcript_finish(struct transcript *transcript)
{
    read_bytes(transcript, "", 0, true);
    scroll_all(transcript);
}

size_t transcript_scrolled_bytes(const struct transcript *transcript)
{
    return (size_t)ftell(transcript->scrolled);
}

char *transcript_take(struct transcript *transcript)
{
    fclose(transcript->scrolled);
    char *text = mem_checked(transcript->text);
    transcript->scrolled = mem_checked(open_memstream(&transcript->text, &transcript->text_size));
    return text;
}
