/* Reads a folded entry as a person would. It has no code in common with message/fold.c. */
#pragma once

#include "base/mem.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Whether the row's words, put into the gaps of `shape`, give `text`. Moves past the words. */
static inline bool row_gives(const char *shape, const char **row, const char *text)
{
    for (const char *gap; (gap = strstr(shape, "{…}")); shape = gap + strlen("{…}")) {
        if (*(*row)++ != ' ')
            return false;
        const size_t before = (size_t)(gap - shape);
        size_t size = strcspn(*row, " ");
        size -= size && (*row)[size - 1] == ',';
        if (strncmp(text, shape, before) != 0 || strncmp(text + before, *row, size) != 0)
            return false;
        text += before + size;
        *row += size;
    }
    return strcmp(shape, text) == 0;
}

static inline bool rows_give(const char *shape, const char *rows, char *const *texts, size_t count)
{
    for (size_t i = 0; i < count;) {
        if (*rows++ != (i ? ',' : ':') || !row_gives(shape, &rows, texts[i++]))
            return false;
        if (strncmp(rows, " (×", strlen(" (×")) != 0)
            continue;
        char *end;
        for (size_t left = strtoul(rows + strlen(" (×"), &end, 10); left > 1; left--, i++)
            if (i == count || strcmp(texts[i], texts[i - 1]) != 0)
                return false;
        rows = end + 1;
    }
    return !*rows;
}

/* Whether the entry reads back as exactly these texts. */
static inline bool unfolds_to(const char *entry, char *const *texts, size_t count)
{
    const char *line = strrchr(entry, '\n');
    char *end = NULL;
    const bool has_number =
        line && strncmp(line, "\n_(", 3) == 0 && line[3] >= '0' && line[3] <= '9';
    const size_t said = has_number ? strtoul(line + 3, &end, 10) : 0;
    if (!has_number || strncmp(end, " time", strlen(" time")) != 0)
        return count == 1 && strcmp(entry, texts[0]) == 0;
    char *shape = mem_copy(entry, (size_t)(line - entry));
    const char *rows = strstr(end, ")_") + 2;
    bool is_right = said == count && (!*rows || rows_give(shape, rows, texts, count));
    for (size_t i = 0; !*rows && i < count; i++)
        is_right &= strcmp(shape, texts[i]) == 0;
    free(shape);
    return is_right;
}
