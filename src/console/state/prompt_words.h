/*
 * Reads what was typed at a prompt as the flags of the matching command. The dashes may be left
 * out, so "--until 02:00" and "until 02:00" are the same. Quotes join words, and make them plain.
 */
#pragma once

#include "base/flag.h"

enum {
    PROMPT_SIZE = 320,
};

/* Where the words go that follow no flag, in this order. */
struct prompt_syntax {
    const struct flag *flags;
    bool has_operand;        /* takes the first word */
    const char *number_flag; /* takes a word that begins with a digit; or NULL */
    const char *rest_flag;   /* takes all other words, joined */
};

/* Its pointers lead into the struct itself, so it cannot be copied. */
struct prompt_words {
    const char *operand; /* or NULL */
    given_flags flags;
    char values[2 * PROMPT_SIZE], rest[PROMPT_SIZE];
};

/* Free the flags' items whatever the result. */
bool prompt_words_read(const char *typed, const struct prompt_syntax *syntax,
                       struct prompt_words *words, struct error *error);
