#include "base/log.h"
#include "call/sender.h"
#include "cli/follow.h"
#include "cli/send_text.h"
#include "message/transcript.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    MAX_TEXT_BYTES = 1024 * 1024,
};

static const struct flag flags[] = {
    GATEWAY_FLAG,
    {.name = "urgent", .help = "go before the space's other waiting calls"},
    {.name = "code", .help = "show the text as a code block"},
    {.name = "follow", .help = "post lines as they come, a second's worth at a time"},
    {.name = "thread", .value = "KEY", .help = "post in the thread that has this key"},
    {.name = "as", .value = "NAME", .help = "be this sender, in place of this host's address"},
    {0},
};

/* NULL for standard input. */
static const char *given_text(const struct invocation *invocation)
{
    const char *operand = invocation->operands.count > 1 ? invocation->operands.items[1] : "-";
    return strcmp(operand, "-") == 0 ? NULL : operand;
}

static bool is_too_long(const struct transcript *transcript)
{
    return transcript_scrolled_bytes(transcript) > MAX_TEXT_BYTES + strlen("\n");
}

static bool read_text(const char *given, struct transcript *transcript, struct error *error)
{
    char bytes[BUFSIZ];
    if (given)
        transcript_write(transcript, given, strlen(given));
    while (!given && !feof(stdin) && !is_too_long(transcript)) {
        const size_t size = fread(bytes, 1, sizeof bytes, stdin);
        if (ferror(stdin))
            return FAIL(error, "cannot read standard input: %s", strerror(errno));
        transcript_write(transcript, bytes, size);
    }
    transcript_finish(transcript);
    return !is_too_long(transcript) ||
           FAIL(error, "the text is over 1 MiB, and nothing was sent; shorten it, as with tail");
}

static bool read_parts(const struct invocation *invocation, struct markup_parts *parts,
                       struct error *error)
{
    struct transcript *transcript = transcript_new();
    const bool is_read = read_text(given_text(invocation), transcript, error);
    char *text = transcript_take(transcript);
    transcript_free(transcript);
    if (is_read)
        send_text_split(text, invocation_flag(invocation, "code"), parts);
    free(text);
    return is_read &&
           (parts->texts.count > 0 ||
            FAIL(error, "there is no text to send; give it as an argument or on standard input"));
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
        webhook_client_warn_of_revocation();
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
    const bool follows = invocation_flag(invocation, "follow");
    if (follows && given_text(invocation)) {
        error_set(error, "--follow reads standard input, so give it no text");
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
    if (thread && !webhook_client_set_thread(client, thread, error)) {
        webhook_client_free(client);
        return EXIT_USAGE;
    }
    struct markup_parts parts = {0};
    const bool stored =
        follows ? follow_input(invocation, client, error)
                : read_parts(invocation, &parts, error) && post_parts(client, &parts, error);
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
    .takes_text = true,
    .flags = flags,
    .run = run,
};
