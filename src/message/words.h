/* Where the words and bare links of a message's text end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * The length of the word that starts at `at`, or 0. "db-1.example:9100", "/dev/sda1", "1,024" and
 * "97%" are each one word. The punctuation and emphasis around a word are no part of it.
 */
size_t word_bytes(const char *at);

/* If the word at `at` may start a link, with or without a scheme, the link's length; else 0. */
size_t bare_link_bytes(const char *at);

/* Whether `part` is in the text, and cuts none of its words. Neither has a control code. */
bool words_contain(const char *text, const char *part);
