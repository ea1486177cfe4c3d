/* What the gateway writes above a merged message, and how it writes times there. */
#pragma once

#include "call/traits.h"
#include "chat/content.h"

#include <stdint.h>

/* "2026-03-01 14:05:30 CET", in the gateway's own zone. */
struct phrase heading_time(int64_t at_ms);

/*
 * A new string to open `field` of a merged message, whose first member is `first`. Its first line,
 * which a phone shows as a preview, has the count and the start of that member.
 */
char *heading_of(const struct message *first, const struct content *content,
                 enum content_field field, int32_t members, int64_t since_ms);

/* The most that the headings of all fields take, given the first member's size. */
struct message_size heading_max_size(struct message_size first);
