#include "message/fold.h"

#include "base/mem.h"
#include "base/text.h"
#include "message/words.h"

#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define GAP "{…}"

enum {
    FENCE_BYTES = 3,
    /* From U+2000 on come emoji, invisible marks, and scripts that put no spaces between words. */
    FIRST_SYMBOL_LEAD_BYTE = 0xE2,
};

struct fold_word {
    size_t start, size;
};

/* Identical neighbours. */
struct fold_row {
    char *text;
    ARRAY(struct fold_word) words; /* those that may differ */
    size_t count;
};

/* One of the words that may differ, through all rows. */
struct fold_column {
    bool differs;
    size_t bytes;
};

struct fold {
    ARRAY(struct fold_row) rows;
    struct fold_column *columns;
    size_t count, bytes;
    size_t repeat_bytes; /* of the rows' own counts */
};

/* Each mark_ function sets `fixed` for the bytes that must stay where they are. */

/* From the first fence to the last, which is right in both of Chat's syntaxes. */
static void mark_code_blocks(const char *text, bool *fixed)
{
    const char *first = NULL, *end = NULL;
    for (const char *at = text; (at = strpbrk(at, "`~")); at++) {
        if (at[1] == *at && at[2] == *at) {
            first = first ? first : at;
            end = at + FENCE_BYTES;
        }
    }
    if (first)
        memset(fixed + (first - text), true, (size_t)(end - first));
}

/* A command in backquotes stays whole. One word in backquotes is only a name. */
static void mark_commands(const char *text, bool *fixed)
{
    for (const char *at = text; (at = strchr(at, '`'));) {
        at += strspn(at, "`");
        const size_t size = strcspn(at, "`\n");
        if (at[size] == '`' && word_bytes(at) != size)
            memset(fixed + (at - text), true, size);
        at += size + strspn(at + size, "`");
    }
}

/* Mentions, and links in Chat's syntax. "a < 5" opens neither. */
static void mark_tags(const char *text, bool *fixed)
{
    for (const char *at = text, *end; (at = strchr(at, '<')); at++) {
        const char first = at[1 + strspn(at + 1, " ")];
        if (!isalpha((unsigned char)first) && first != '/')
            continue;
        if (!(end = strchr(at, '>')))
            return;
        memset(fixed + (at - text), true, (size_t)(end - at));
        at = end;
    }
}

static void mark_markdown_links(const char *text, bool *fixed)
{
    const char *start = text;
    size_t depth = 0;
    for (const char *at = text; (at = strpbrk(at, "[]")); at++) {
        if (*at == '[') {
            start = depth++ ? start : at;
            continue;
        }
        depth -= depth > 0;
        if (at[1] == '(') {
            at += strcspn(at, ")") - 1;
            memset(fixed + (start - text), true, (size_t)(at + 1 - start));
            start = at;
        }
    }
}

static bool may_differ(const char *word, size_t size, const bool *fixed)
{
    bool has_digit = false;
    for (size_t i = 0; i < size; i++) {
        if (fixed[i] || (unsigned char)word[i] >= FIRST_SYMBOL_LEAD_BYTE)
            return false;
        has_digit |= isdigit((unsigned char)word[i]) != 0;
    }
    return has_digit;
}

static struct fold_row row_new(const char *text)
{
    struct fold_row row = {.text = mem_text(text), .count = 1};
    if (strstr(text, GAP))
        return row;
    bool *fixed = mem_zeroed(strlen(text) + 1);
    mark_code_blocks(text, fixed);
    mark_commands(text, fixed);
    mark_tags(text, fixed);
    mark_markdown_links(text, fixed);
    for (size_t at = 0, size; text[at]; at += size ? size : 1) {
        if ((size = bare_link_bytes(text + at)))
            continue;
        size = word_bytes(text + at);
        if (may_differ(text + at, size, fixed + at))
            *ARRAY_PUSH(&row.words) = (struct fold_word){at, size};
    }
    free(fixed);
    return row;
}

static void row_release(struct fold_row *row)
{
    free(row->text);
    free(row->words.items);
}

/* Whether the two are the same outside the words that may differ. */
static bool are_alike(const struct fold_row *a, const struct fold_row *b)
{
    if (a->words.count != b->words.count)
        return false;
    size_t in_a = 0, in_b = 0;
    for (size_t i = 0; i < a->words.count; i++) {
        const struct fold_word of_a = a->words.items[i], of_b = b->words.items[i];
        if (of_a.start - in_a != of_b.start - in_b ||
            memcmp(a->text + in_a, b->text + in_b, of_a.start - in_a) != 0)
            return false;
        in_a = of_a.start + of_a.size;
        in_b = of_b.start + of_b.size;
    }
    return strcmp(a->text + in_a, b->text + in_b) == 0;
}

static bool have_same_word(const struct fold_row *a, const struct fold_row *b, size_t column)
{
    const struct fold_word of_a = a->words.items[column], of_b = b->words.items[column];
    return of_a.size == of_b.size &&
           memcmp(a->text + of_a.start, b->text + of_b.start, of_a.size) == 0;
}

static bool has_count_line(const char *text)
{
    for (const char *at = text; (at = strstr(at, "\n_(")); at++)
        if (isdigit((unsigned char)at[3]) &&
            text_after(at + 3 + strspn(at + 3, "0123456789"), " time"))
            return true;
    return false;
}

/* A lone text with such a line of its own gets one too, so the last one is always the gateway's. */
static struct phrase count_line(const char *text, size_t count)
{
    if (count == 1 && !has_count_line(text))
        return (struct phrase){""};
    const char *times = count == 1 ? "time" : "times";
    if (!strstr(text, "\n\n") && *text != '\n' && (!*text || text[strlen(text) - 1] != '\n'))
        return phrase_of("\n_(%zu %s)_", count, times);
    size_t lines = 1;
    for (const char *at = text; (at = strchr(at, '\n')); at++)
        lines++;
    return phrase_of("\n_(%zu %s, %zu lines)_", count, times, lines);
}

static struct phrase repeat_mark(size_t count)
{
    return count > 1 ? phrase_of(" (×%zu)", count) : (struct phrase){""};
}

/* The entry's length if the fold, which has `rows` rows, stood so. Only the first row is read. */
static size_t measure(const struct fold *fold, size_t rows)
{
    const struct fold_row *first = fold->rows.items;
    size_t bytes = strlen(first->text) + strlen(count_line(first->text, fold->count).text);
    /* Each word follows a space, and each row a colon or a comma. */
    for (size_t i = 0; i < first->words.count; i++)
        if (fold->columns[i].differs)
            bytes += strlen(GAP) + fold->columns[i].bytes + rows - first->words.items[i].size;
    return rows > 1 ? bytes + rows + fold->repeat_bytes : bytes;
}

struct fold *fold_new(const char *text)
{
    struct fold *fold = mem_zeroed(sizeof *fold);
    const struct fold_row row = row_new(text);
    *ARRAY_PUSH(&fold->rows) = row;
    fold->columns = mem_zeroed((row.words.count + 1) * sizeof *fold->columns);
    for (size_t i = 0; i < row.words.count; i++)
        fold->columns[i].bytes = row.words.items[i].size;
    fold->count = 1;
    fold->bytes = measure(fold, 1);
    return fold;
}

void fold_free(struct fold *fold)
{
    if (!fold)
        return;
    for (size_t i = 0; i < fold->rows.count; i++)
        row_release(&fold->rows.items[i]);
    free(fold->rows.items);
    free(fold->columns);
    free(fold);
}

static enum fold_result repeat_row(struct fold *fold, struct fold_row *last, size_t max_bytes)
{
    struct fold grown = *fold;
    grown.count++;
    grown.repeat_bytes +=
        strlen(repeat_mark(last->count + 1).text) - strlen(repeat_mark(last->count).text);
    grown.bytes = measure(&grown, fold->rows.count);
    if (grown.bytes > max_bytes)
        return FOLD_FULL;
    *fold = grown;
    last->count++;
    return FOLD_ADDED;
}

/* On success the fold has taken the row. */
static enum fold_result add_row(struct fold *fold, const struct fold_row *row, size_t max_bytes)
{
    struct fold grown = *fold;
    grown.count++;
    grown.columns = mem_copy(fold->columns, row->words.count * sizeof *fold->columns);
    for (size_t i = 0; i < row->words.count; i++) {
        grown.columns[i].differs |= !have_same_word(fold->rows.items, row, i);
        grown.columns[i].bytes += row->words.items[i].size;
    }
    grown.bytes = measure(&grown, fold->rows.count + 1);
    if (grown.bytes > max_bytes) {
        free(grown.columns);
        return FOLD_FULL;
    }
    free(fold->columns);
    *fold = grown;
    *ARRAY_PUSH(&fold->rows) = *row;
    return FOLD_ADDED;
}

enum fold_result fold_add(struct fold *fold, const char *text, size_t max_bytes)
{
    struct fold_row *last = &fold->rows.items[fold->rows.count - 1];
    if (strcmp(last->text, text) == 0)
        return repeat_row(fold, last, max_bytes);
    struct fold_row row = row_new(text);
    const enum fold_result result =
        are_alike(last, &row) ? add_row(fold, &row, max_bytes) : FOLD_UNLIKE;
    if (result != FOLD_ADDED)
        row_release(&row);
    return result;
}

size_t fold_bytes(const struct fold *fold)
{
    return fold->bytes;
}

static void print_with_gaps(FILE *stream, const struct fold_row *row,
                            const struct fold_column *columns)
{
    size_t at = 0;
    for (size_t i = 0; i < row->words.count; i++) {
        const struct fold_word word = row->words.items[i];
        if (columns[i].differs) {
            fprintf(stream, "%.*s" GAP, (int)(word.start - at), row->text + at);
            at = word.start + word.size;
        }
    }
    fputs(row->text + at, stream);
}

static void print_words(FILE *stream, const struct fold_row *row, const struct fold_column *columns)
{
    for (size_t i = 0; i < row->words.count; i++) {
        const struct fold_word word = row->words.items[i];
        if (columns[i].differs)
            fprintf(stream, " %.*s", (int)word.size, row->text + word.start);
    }
    fputs(repeat_mark(row->count).text, stream);
}

char *fold_text(const struct fold *fold)
{
    char *text;
    size_t size;
    FILE *stream = mem_checked(open_memstream(&text, &size));
    print_with_gaps(stream, fold->rows.items, fold->columns);
    fputs(count_line(fold->rows.items->text, fold->count).text, stream);
    for (size_t i = 0; fold->rows.count > 1 && i < fold->rows.count; i++) {
        fputc(i ? ',' : ':', stream);
        print_words(stream, &fold->rows.items[i], fold->columns);
    }
    fclose(stream);
    assert(size == fold->bytes);
    return mem_checked(text);
}
