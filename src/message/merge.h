/* Which calls may share one attempt, and the message that several new ones make together. */
#pragma once

#include "call/facts.h"
#include "call/traits.h"
#include "chat/message.h"
#include "chat/request.h"

enum {
    /* Repeats take no room and folded texts little, so the limits of size alone would not bound a
     * merger's work. */
    MAX_MERGED_MESSAGES = 500,
};

/* A hash of the thread that a new message goes in, or 0. `message` is its parsed body, or NULL. */
uint32_t merge_thread_of(const struct request *request, const struct message *message);
/* For any call. `message` is its parsed body, or NULL. */
struct merge_traits merge_traits_of(const struct call_facts *facts, const struct request *request,
                                    const struct message *message);

/*
 * What a merger would do if nothing folded, judged by sizes alone. Start `sum` as {0}; the first
 * always fits. Gives false, and leaves `sum` as it is, if one more would pass the limits.
 */
bool message_size_add(struct message_size *sum, struct message_size more,
                      struct message_size limits);

/* Builds one merged message. The same members always give the same bytes. */
struct merger;

/* NULL is no limits, for making a message again from the members that it had. */
struct merger *merger_new(const struct message_size *limits);
void merger_free(struct merger *merger);
/*
 * Adds a MERGE_MESSAGE after those before it; the first always fits. Gives false, and adds nothing,
 * if it would pass the limits or, whatever its hash, is not of the first one's group.
 */
bool merger_add(struct merger *merger, const struct request *request, int64_t accepted_ms);
/* As counted against the limits: no less than the message's real size. */
struct message_size merger_size(const struct merger *merger);
/* A new request, with no requestId. That of a single member is a copy, byte for byte. */
struct request *merger_request(const struct merger *merger);

/*
 * A new request for a MERGE_MESSAGE that goes alone, with a last line that says when the message
 * was accepted. A plain copy if the text is longer than a merged message's may be.
 */
struct request *merge_say_when(const struct request *request, int64_t accepted_ms,
                               int64_t max_text_bytes);
