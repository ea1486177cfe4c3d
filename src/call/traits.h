/* What merging and ordering need to know of a call, without its request. */
#pragma once

#include <stdint.h>

enum merge_kind {
    MERGE_NEVER,
    MERGE_MESSAGE, /* a new message, which can be joined with others */
    MERGE_EDIT,    /* an edit, which a later one can replace */
};

struct message_size {
    int32_t text_bytes, cards, body_bytes;
};

/* Hashes and sizes, which can be kept without the request. */
struct merge_traits {
    enum merge_kind kind;
    /*
     * 0 for MERGE_NEVER alone. New messages share it if they have the same credential, thread,
     * syntax and kind of content; edits, if they have the same message, mask and credential.
     */
    uint32_t group;
    uint32_t thread;          /* that a new message goes in, or its group of alerts; else 0 */
    uint32_t message;         /* that the call names, by its path or a messageId; else 0 */
    uint16_t credential;      /* its bearer token, or its webhook's key and token */
    struct message_size size; /* of a MERGE_MESSAGE */
};
