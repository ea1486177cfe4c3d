/*
 * Folds texts that differ only in words with digits into one entry:
 *
 *     Disk {…} is full on {…}
 *     _(4 times)_: sda1 db1, sdb1 db2 (×2), sda1 db3
 *
 * A row of words fills the gaps in order, and gives back one text exactly. Mentions, links and code
 * blocks never have a gap: texts that differ there do not fold. Identical texts get the count
 * alone. Where a blank line would hide the entry's start, the count reads "(4 times, 3 lines)".
 */
#pragma once

#include <stddef.h>

enum fold_result {
    FOLD_ADDED,
    FOLD_UNLIKE, /* the text needs an entry of its own */
    FOLD_FULL,
};

struct fold;

/* Texts are valid UTF-8, leave no code block open, and are copied. */
struct fold *fold_new(const char *text);
void fold_free(struct fold *fold);
/* Adds the text if it is alike and the entry then has at most `max_bytes`. Else changes nothing. */
enum fold_result fold_add(struct fold *fold, const char *text, size_t max_bytes);
/* The length of fold_text's result. It never shrinks. */
size_t fold_bytes(const struct fold *fold);
/* The entry, as a new string. A lone text is unchanged, unless it could pass for a folded entry. */
char *fold_text(const struct fold *fold);
