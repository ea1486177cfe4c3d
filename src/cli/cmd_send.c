#include "chat/markup.h"
#include "cli/webhook_client.h"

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

static bool post_part(struct webhook_client *client, const char *text, struct error *error)
{
    struct webhook_answer answer;
    if (!webhook_client_post(client, json_pack("{s:s}", "text", text), NULL, &answer, error))
        return false;
    const bool is_receipt =
        answer.status == 202 && json_is_integer(json_object_get(answer.body, "id"));
    return is_receipt || webhook_client_complain(&answer, error);
}

/* One at a time, so that they are stored in order. */
static bool post_parts(struct webhook_client *client, const struct markup_parts *parts,
                       struct error *error)
{
    for (size_t i = 0; i < parts->texts.count; i++)
        if (!post_part(client, parts->texts.items[i], error))
            return i > 0 && FAIL(error, "only %zu of %zu parts are stored: %s", i,
                                 parts->texts.count, error->message);
    return true;
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    const char *thread = invocation_flag(invocation, "thread");
    if (thread && !*thread) {
        error_set(error, "--thread needs a key");
        return EXIT_USAGE;
    }
    struct webhook_client *client = webhook_client_new(invocation, error);
    if (!client)
        return EXIT_USAGE;
    if (invocation_flag(invocation, "urgent"))
        webhook_client_add_parameter(client, "chatquota_urgent", "true");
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
