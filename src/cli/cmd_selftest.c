/* Finds out, with one webhook, what Google does not document. */
#include "call/creation.h"
#include "cli/output.h"
#include "cli/webhook_client.h"

#include <stdio.h>
#include <stdlib.h>

#define MARK "[chatquota selftest]"

enum {
    RUNGS = 15, /* so that a search takes four messages */
    MESSAGES = 2 + 4 + 4,
};

static const struct flag flags[] = {
    GATEWAY_FLAG,
    {.name = "yes", .help = "do not ask before posting"},
    {0},
};

/* A limit to find. */
struct probe {
    const char *title, *unit, *setting;
    json_t *(*message_of_size)(int32_t size);
    int32_t sizes[RUNGS];
};

static json_t *message_with_text(int32_t bytes)
{
    char *text = mem_zeroed((size_t)bytes + 1);
    for (int32_t i = snprintf(text, (size_t)bytes, MARK " %d bytes of text: ", (int)bytes);
         i < bytes; i++)
        text[i] = i % 10 || i == bytes - 1 ? '.' : ' ';
    json_t *message = json_pack("{s:s}", "text", text);
    free(text);
    return message;
}

static json_t *message_with_cards(int32_t count)
{
    json_t *cards = json_array();
    for (int i = 1; i <= count; i++)
        json_array_append_new(cards, json_pack("{s:s,s:{s:[{s:[{s:{s:s}}]}]}}", "cardId",
                                               phrase_of("card-%d", i).text, "card", "sections",
                                               "widgets", "textParagraph", "text",
                                               phrase_of("Card %d of %d", i, (int)count).text));
    return json_pack("{s:s,s:o}", "text", phrase_of(MARK " %s", count_of(count, "card").text).text,
                     "cardsV2", cards);
}

static const struct probe probes[] = {
    {"Text",
     "bytes",
     "max_text",
     message_with_text,
     {500, 1000, 2000, 3000, 4000, 4096, 5000, 6000, 8000, 10000, 12000, 16000, 20000, 24000,
      31000}},
    {"Cards",
     "in one message",
     "max_cards",
     message_with_cards,
     {1, 2, 3, 4, 5, 8, 10, 15, 20, 25, 30, 40, 50, 75, 100}},
};

static bool is_confirmed(const struct invocation *invocation, struct error *error)
{
    output_line("This posts %d messages, marked " MARK ", to the space of the webhook '%s'.",
                MESSAGES, invocation->operands.items[0]);
    output_line("Some are very long or have up to 100 cards, and Google may reject some.");
    output_line("Everyone in the space sees them, and they stay there, so use a scratch space.");
    if (invocation_flag(invocation, "yes"))
        return true;
    fputs("Post them? [y/N] ", stdout);
    fflush(stdout);
    char reply[16];
    const bool agreed = fgets(reply, sizeof reply, stdin) && (*reply == 'y' || *reply == 'Y');
    return agreed || FAIL(error, "nothing was posted; answer y, or give --yes");
}

static bool test_request_id(struct webhook_client *client, bool *honoured, struct error *error)
{
    const struct phrase id = creation_request_id();
    char *names[2] = {NULL, NULL};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        struct webhook_answer answer;
        json_t *message =
            json_pack("{s:s}", "text", MARK " If this shows once, requestId is honoured.");
        if (!webhook_client_post(client, message, id.text, &answer, error))
            break;
        const char *name = json_string_value(json_object_get(answer.body, "name"));
        if (answer.status != 200 || !name || answer.is_muted) {
            webhook_client_complain(&answer, error);
            break;
        }
        names[i] = mem_text(name);
    }
    const bool answered = names[1];
    *honoured = answered && strcmp(names[0], names[1]) == 0;
    if (answered)
        output_line("requestId: %s",
                    *honoured ? "honoured, so a retry makes no double"
                              : "ignored, so a retry after a lost reply may make a double");
    free(names[0]);
    free(names[1]);
    return answered;
}

/* `*largest` is 0 if Google took none. */
static bool find_limit(struct webhook_client *client, const struct probe *probe, int32_t *largest,
                       struct error *error)
{
    size_t taken = 0, rejected = RUNGS;
    while (taken < rejected) {
        const size_t rung = (taken + rejected) / 2;
        struct webhook_answer answer;
        if (!webhook_client_post(client, probe->message_of_size(probe->sizes[rung]), NULL, &answer,
                                 error))
            return false;
        if (answer.status == 200 && !answer.is_muted)
            taken = rung + 1;
        else if (answer.status == 400 || answer.status == 413)
            rejected = rung;
        else
            return webhook_client_complain(&answer, error);
    }
    *largest = taken ? probe->sizes[taken - 1] : 0;
    if (!taken)
        output_line("%s: even %d %s rejected", probe->title, (int)probe->sizes[0], probe->unit);
    else if (taken == RUNGS)
        output_line("%s: %d %s taken, the most that was tried", probe->title, (int)*largest,
                    probe->unit);
    else
        output_line("%s: %d %s taken, %d rejected", probe->title, (int)*largest, probe->unit,
                    (int)probe->sizes[taken]);
    fflush(stdout);
    return true;
}

static bool test(struct webhook_client *client, struct error *error)
{
    bool honoured;
    int32_t largest[COUNT_OF(probes)] = {0};
    /* Relayed calls get Google's own reply, are never merged, and leave no dead call behind. */
    webhook_client_add_parameter(client, "chatquota_relay", "true");
    putchar('\n');
    if (!test_request_id(client, &honoured, error))
        return false;
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        if (!find_limit(client, &probes[i], &largest[i], error))
            return false;

    puts("\nLook in the space to see that the longest messages show whole. If so, use:\n");
    output_line("[merge]");
    for (size_t i = 0; i < COUNT_OF(probes); i++)
        if (largest[i])
            output_line("%s = %d", probes[i].setting, (int)largest[i]);
    output_line("[retry]");
    if (!honoured)
        output_line("; a call whose reply is lost then ends as dead; with true it may show twice");
    output_line("add_request_id = %s", honoured ? "true" : "false");
    return true;
}

static enum exit_status run(const struct invocation *invocation, struct error *error)
{
    struct webhook_client *client = webhook_client_new(invocation, error);
    if (!client)
        return EXIT_USAGE;
    const bool done = is_confirmed(invocation, error) && test(client, error);
    webhook_client_free(client);
    return done ? EXIT_DONE : EXIT_FAILED;
}

const struct command command_selftest = {
    .name = "selftest",
    .operands = "WEBHOOK",
    .summary = "Post ten messages to a scratch webhook, to find Google's real limits",
    .min_operands = 1,
    .max_operands = 1,
    .flags = flags,
    .run = run,
};
