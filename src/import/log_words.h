/* A line of text as words, for finding the values that have no name. */
#pragma once

#include "import/log_entry.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

enum {
    MAX_WORDS = 256,
    NO_WORD = MAX_WORDS,
};

#define FOUND(field, rank, words)                                                                  \
    {                                                                                              \
        .text = (words), .is_place = true, .ranks = { [field] = (rank) }                           \
    }

/* Without the quotes, brackets and punctuation around it. */
struct word {
    const char *text;
    size_t length;
    char opener; /* the last of them before it, or 0 */
};

struct text_line {
    struct log_entry *entry;
    struct word words[MAX_WORDS]; /* those that are no time, pair or JSON */
    size_t count;
    size_t url; /* which word */
    bool has_bracketed_time, has_json;
};

static inline bool word_is(const struct word *word, const char *text)
{
    return word->length == strlen(text) && strncasecmp(word->text, text, word->length) == 0;
}

static inline bool word_has(const struct word *word, const char *text)
{
    return word->length >= strlen(text) && memmem(word->text, word->length, text, strlen(text));
}

static inline bool is_integer(const struct word *word)
{
    return isdigit((unsigned char)*word->text) && strspn(word->text, DIGITS) == word->length;
}

static inline bool is_unit(const char *text, size_t length)
{
    char unit[sizeof "milliseconds"];
    if (length == 0 || length >= sizeof unit || !islower((unsigned char)text[length - 1]))
        return false;
    text_copy(unit, length + 1, text);
    return log_unit_ms(unit) > 0;
}

static inline void add_word(struct text_line *line, const struct field_name *name,
                            const struct word *word)
{
    log_entry_add(line->entry, name, word->text, word->length);
}
