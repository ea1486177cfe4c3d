#include "expect.h"

#include "base/mem.h"
#include "chat/message.h"

#include <stdlib.h>

static struct message *parse(const char *body)
{
    return message_parse(body, strlen(body));
}

/* The complaint, or "". */
static struct error check(const char *body, size_t size)
{
    struct error error = {""};
    struct message *message = message_parse(body, size);
    const bool passes = message_check(message, body, size, &error);
    assert_int_equal(passes, error.message[0] == '\0');
    message_free(message);
    return error;
}

static void only_one_strict_object_is_parsed(void **state)
{
    (void)state;
    const char *const bodies[] = {"",
                                  "[{}]",
                                  "{'text':'a'}",
                                  "{\"text\":\"a\",}",
                                  "{}{}",
                                  "{\"text\":\"a\",\"text\":\"b\"}",
                                  "{\"text\":\"caf\xE9\"}"};
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        EXPECT_FOR(bodies[i], !parse(bodies[i]));
}

static void what_google_certainly_rejects_is_turned_away(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"disk full", "not a JSON object"},
        {"job {7} failed", "not a JSON object"},
        {"/var is full", "not a JSON object"},
        {"", "not a JSON object"},
        {" \n", "not a JSON object"},
        {"[{\"text\":\"a\"}]", "not a JSON object"},
        {"{}", "nothing to show"},
        {"{\"text\":\"\",\"cards\":[],\"cardsV2\":null}", "nothing to show"},
        {"{\"content\":\"a\",\"thread\":{\"threadKey\":\"k\"}}", "nothing to show"},
        {"{\"groupKey\":\"g\",\"alerts\":[]}", "/webhooks/NAME/alertmanager"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        EXPECT_FOR(cases[i][0],
                   strstr(check(cases[i][0], strlen(cases[i][0])).message, cases[i][1]));
}

static void what_is_in_doubt_passes(void **state)
{
    (void)state;
    const char *const bodies[] = {
        "{'text':'a'}",
        "{text:\"a\"}",
        "{\"text\":\"caf\xE9\"}",
        "\xEF\xBB\xBF{}",
        "\r\n {\"text\":\"a\nb\"}",
        "/* a */ {\"text\":\"a\"}",
        "{\"text\":\" \"}",
        "{\"text\":7}",
        "{\"cards\":{}}",
        "{\"attachment\":[{}]}",
        "{\"cards_v2\":[{}]}",
        "{\"text\":\"a\",\"colour\":1}",
    };
    for (size_t i = 0; i < COUNT_OF(bodies); i++)
        EXPECT_FOR(bodies[i], !check(bodies[i], strlen(bodies[i])).message[0]);
    assert_string_equal(check("\xFF\xFE{\0}\0", 6).message, "");
}

static void the_limit_counts_the_text_and_not_its_escapes(void **state)
{
    (void)state;
    char *body = mem_format("{\"text\":\"\\u0041%*s\"}", MAX_MESSAGE_BYTES - 1, "");
    assert_string_equal(check(body, strlen(body)).message, "");
    free(body);
    body = mem_format("{\"text\":\"\xC3\xA9%*s\"}", MAX_MESSAGE_BYTES - 1, "");
    EXPECT_WITHIN(check(body, strlen(body)).message, "32001 bytes");
    free(body);
}

static void matches_and_previews_text_and_cards(void **state)
{
    (void)state;
    const struct {
        const char *body, *preview;
        bool matches;
    } cases[] = {
        {"{\"text\":\"\\u0050AGE me\",\"cards\":[{\"header\":{\"title\":\"t\"}}]}", "PAGE me",
         true},
        {"{\"text\":\"calm\",\"thread\":{\"threadKey\":\"PAGE\"}}", "calm", false},
        {"{\"cards\":[{\"PAGE\":1,\"header\":{\"title\":\"a\",\"imageUrl\":\"u\"}}]}", "a", false},
        {"{\"cardsV2\":[{\"card\":{\"header\":{\"title\":\"a\"},\"sections\":[{\"widgets\":"
         "[{\"textParagraph\":{\"text\":\"PAGE\"}}]}]}}]}",
         "a | PAGE", true},
        {"{}", "", false},
    };
    struct pattern *pattern = pattern_new("^PAGE", &(struct error){""});
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct message *message = parse(cases[i].body);
        char *preview = message_preview(message);
        assert_string_equal(preview, cases[i].preview);
        struct pattern_search search = pattern_search_begin(pattern);
        EXPECT_FOR(cases[i].body, message_matches(message, &search) == cases[i].matches);
        free(preview);
        message_free(message);
    }
    pattern_free(pattern);
}

int test_message(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_one_strict_object_is_parsed),
        cmocka_unit_test(what_google_certainly_rejects_is_turned_away),
        cmocka_unit_test(what_is_in_doubt_passes),
        cmocka_unit_test(the_limit_counts_the_text_and_not_its_escapes),
        cmocka_unit_test(matches_and_previews_text_and_cards),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
