#include "base/log.h"
#include "call/sender.h"
#include "cli/webhook_client.h"
#include "message/markup.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_INPUT_BYTES = 1024 * 1024,
};

static const struct flag flags[] = {
    GATEWAY_FLAG,
    {.name = "urgent", .help = "go before the space's other waiting calls"},
    {.name = "code", .help = "show the text as a code block"},
    {.name = "thread", .value = "KEY", .help = "post in the thread that has this key"},
    {.name = "as", .value = "NAME", .help = "be this sender, in place of this host's address"},
    {0},
};

/* The text, escaped and without the line ends at its end. NULL if there is none, or too much. */
static char *read_text(const struct invocation *invocation, enum markup_layout layout,
                       struct error *error)
{
    const char *operand = invocation->operands.count > 1 ? invocation->operands.items[1] : "-";
    const char *given = strcmp(operand, "-") == 0 ? NULL : operand;
    char *input = given ? mem_text(given) : mem_zeroed(MAX_INPUT_BYTES + 1), *text = NULL;
    size_t size = given ? strlen(given) : fread(input, 1, MAX_INPUT_BYTES + 1, stdin);
    if (ferror(stdin)) {
        error_set(error, "cannot read standard input: %s", strerror(errno));
    } else if (size > MAX_INPUT_BYTES) {
        error_set(error, "the text is over 1 MiB, and nothing was sent; shorten it, as with tail");
    } else {
        while (size && (input[size - 1] == '\n' || input[size - 1] == '\r'))
            size--;
        text = markup_escape(input, size, layout);
    }
    free(input);
    if (!text || text[strspn(text, " \t\n")])
        return text;
    free(text);
    error_set(error, "there is no text to send; give it as an argument or on standard input");
    return NULL;
}

static bool read_parts(const struct invocation *invocation, struct markup_parts *parts,
                       struct error *error)
{
    const bool as_code = invocation_flag(invocation, "code");
    char *text =
        read_text(invocation, as_code ? MARKUP_LINES : MARKUP_LINES_AND_CODE_BLOCKS, error);
    if (!text)
        return false;
    markup_split(text, MARKUP_PART_BYTES, parts);
    free(text);
    for (size_t i = 0; as_code && i < parts->texts.count; i++) {
        char *bare = parts->texts.items[i];
        parts->texts.items[i] = mem_format("```\n%s\n```", bare);
        free(bare);
    }
    return true;
}

/* What the gateway has said of the parts so far. */
struct posting {
    size_t stored, rejected, muted;
    struct error rejection; /* the first */
    bool looks_revoked;
};

/* Gives whether the gateway stored the part, as it does even if Google then rejects the part. */
static bool post_part(struct webhook_client *client, const char *text, struct posting *posting,
                      struct error *error)
{
    struct webhook_answer answer;
    if (!webhook_client_post(client, json_pack("{s:s}", "text", text), NULL, &answer, error))
        return false;
    if (!answer.is_stored)
        return webhook_client_complain(&answer, error);
    posting->muted += answer.is_muted;
    posting->looks_revoked = answer.looks_revoked;
    if (answer.status / 100 != 2 && !posting->rejected++)
        webhook_client_complain(&answer, &posting->rejection);
    return true;
}

/* One at a time, so that they are stored in order. After a rejection, a retry can send them all. */
static bool post_parts(struct webhook_client *client, const struct markup_parts *parts,
                       struct error *error)
{
    struct posting posting = {0};
    const size_t count = parts->texts.count;
    while (posting.stored < count &&
           post_part(client, parts->texts.items[posting.stored], &posting, error))
        posting.stored++;
    if (posting.muted)
        log_line(LOG_LEVEL_WARNING,
                 "%s was muted, and will not be posted; 'chatquota status' lists the mutes",
                 posting.muted < count ? "part of the message" : "the message");
    if (posting.looks_revoked)
        log_line(LOG_LEVEL_WARNING, "the webhook looks revoked: Google keeps rejecting its token; "
                                    "put a new URL in its url_file, and reload the gateway");
    if (posting.stored < count)
        return posting.stored > 0 && FAIL(error, "only %zu of %zu parts are stored: %s",
                                          posting.stored, count, error->message);
    return !posting.rejected ||
           FAIL(error, "%s; see 'chatquota queue list --dead'", posting.rejection.message);
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    const char *thread = invocation_flag(invocation, "thread");
    if (thread && !*thread) {
        error_set(error, "--thread needs a key");
        return EXIT_USAGE;
    }
    const char *name = invocation_flag(invocation, "as");
    if (name && !sender_parse_name(name, &(struct phrase){""}, error)) {
        error_set(error, "--as: %s", error->message);
        return EXIT_USAGE;
    }
    struct webhook_client *client = webhook_client_new(invocation, error);
    if (!client)
        return EXIT_USAGE;
    if (name)
        webhook_client_add_parameter(client, "chatquota_sender", name);
    if (invocation_flag(invocation, "urgent")) {
        webhook_client_add_parameter(client, "chatquota_urgent", "true");
        webhook_client_mention_once(client);
    }
    if (thread) {
        webhook_client_add_parameter(client, "threadKey", thread);
        webhook_client_add_parameter(client, "messageReplyOption",
                                     "REPLY_MESSAGE_FALLBACK_TO_NEW_THREAD");
    }
    struct markup_parts parts = {0};
    const bool stored = read_parts(invocation, &parts, error) && post_parts(client, &parts, error);
    markup_parts_release(&parts);
    webhook_client_free(client);
    return stored ? EXIT_DONE : EXIT_FAILED;
}

const struct command command_send = {
    .name = "send",
    .operands = "WEBHOOK [TEXT]",
    .summary = "Post text, or standard input, to one of a gateway's named webhooks",
    .min_operands = 1,
    .max_operands = 2,
    .flags = flags,
    .run = run,
};
