/* The body of a new or edited message. */
#pragma once

#include "base/pattern.h"

#include <stddef.h>

enum {
    MAX_MESSAGE_BYTES = 32000,
};

struct json_t;
struct message;

/* `body` is unpacked. NULL unless it is one object in strict JSON. */
struct message *message_parse(const char *body, size_t size);
void message_free(struct message *message);
struct json_t *message_json(const struct message *message);

/* Tries its text, and each string in its cards. */
bool message_matches(const struct message *message, struct pattern_search *search);
/* Its text or else its cards' titles and text, as a new string that is not yet inert. */
char *message_preview(const struct message *message);

bool message_has_cards(const struct json_t *json);
/* Fails, naming the route to use, for a message in Slack's format. `message` may be NULL. */
bool message_check_not_slack(const struct message *message, struct error *error);

/*
 * Fails, saying why, only for a new message that Google would certainly reject. `message` is what
 * message_parse gave for this body, and so may be NULL.
 */
bool message_check(const struct message *message, const char *body, size_t size,
                   struct error *error);
