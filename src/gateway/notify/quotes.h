/* The texts of urgent calls that wait to be quoted in a notice. */
#pragma once

#include "call/place.h"

#include <stdint.h>
#include <stdio.h>

enum {
    MAX_QUOTES = 20,
};

struct page_quote {
    struct target target;
    int64_t call_id;
    char *text; /* a plain line; NULL until it has been read */
};

/* Start it as {0}. */
struct quotes {
    struct page_quote items[MAX_QUOTES];
    size_t count;
    int64_t left_out;
};

/* Gives a call's text as a new string, or NULL if the text cannot be read now. */
typedef char *page_reader(void *context, int64_t call_id);

/* With no room left, the space that has most pages gives way. */
void quotes_add(struct quotes *quotes, const struct target *target, int64_t call_id);
/* Reads the texts that are still missing. */
void quotes_read(struct quotes *quotes, page_reader *read, void *context);
/* Writes a line for each page, cutting the longest texts to stay within `max_bytes`. */
void quotes_write(const struct quotes *quotes, size_t max_bytes, FILE *notice);
void quotes_clear(struct quotes *quotes);
