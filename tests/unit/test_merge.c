/* Bodies are written with ' for ". */
#include "expect.h"

#include "base/mem.h"
#include "base/random.h"
#include "base/text.h"
#include "message/merge.h"

#include <jansson.h>
#include <stdlib.h>
#include <time.h>

#define MESSAGES "/v1/spaces/A/messages"
#define HOOK MESSAGES "?key=k&token=t"
#define EDIT MESSAGES "/m?updateMask=text"
#define TEXT "{'text':'a'}"
#define HEADING(count, start) #count " messages" start "\\n_since 2026-03-01 14:05:30 UTC_"

static const int64_t since_ms = INT64_C(1772373930250);

struct sent {
    const char *target, *body, *headers, *verb;
};

static char *with_quotes(char *text)
{
    for (char *at = text; (at = strchr(at, '\''));)
        *at = '"';
    return text;
}

static struct request *request_of(struct sent sent)
{
    struct request *request =
        request_new(sent.verb ? sent.verb : "POST", sent.target, sent.headers ? sent.headers : "",
                    sent.body, strlen(sent.body));
    with_quotes(request->body);
    return request;
}

static struct merge_traits traits_of(struct sent sent)
{
    struct request *request = request_of(sent);
    char *path = mem_copy(sent.target, strcspn(sent.target, "?"));
    struct call_facts facts;
    assert_int_equal(call_classify(&(struct call_request){.verb = request->verb, .path = path},
                                   &facts, &(struct route){0}, &(const char *){NULL},
                                   &(struct error){""}),
                     ROUTE_FOUND);
    struct message *message = message_parse(request->body, request->body_size);
    const struct merge_traits traits = merge_traits_of(&facts, request, message);
    assert_int_equal(traits.group == 0, traits.kind == MERGE_NEVER);
    message_free(message);
    free(path);
    free(request);
    return traits;
}

static bool add(struct merger *merger, struct sent sent)
{
    struct request *request = request_of(sent);
    const bool added = merger_add(merger, request, since_ms);
    free(request);
    return added;
}

static void expect_merged(const char *const *bodies, const char *expected)
{
    struct merger *merger = merger_new(NULL);
    for (; *bodies; bodies++)
        assert_true(
            add(merger, (struct sent){HOOK, *bodies, "content-type: a/b\nAccept: c\n", NULL}));
    struct request *merged = merger_request(merger);
    char *body = with_quotes(mem_text(expected));
    assert_string_equal(merged->body, body);
    assert_string_equal(merged->target, HOOK);
    assert_string_equal(merged->headers,
                        "Content-Type: application/json; charset=UTF-8\nAccept: c\n");
    free(body);
    free(merged);
    merger_free(merger);
}

#define EXPECT_MERGED(expected, ...)                                                               \
    expect_merged((const char *const[]){__VA_ARGS__, NULL}, expected)

static void only_identical_neighbours_are_counted(void **state)
{
    (void)state;
    EXPECT_MERGED(
        "{'text':'" HEADING(5, ": firing") "\\n\\nfiring\\n_(3 times)_\\n\\nresolved\\n\\nfiring'}",
        "{'text':'firing'}", "{ 'text': 'firing' }", "{'text':'firing'}", "{'text':'resolved'}",
        "{'text':'firing'}");
    EXPECT_MERGED("{'text':'" HEADING(2, "") "','cards':[{'sections':[{'widgets':[{'textParagraph':"
                                             "{'text':'<i>(2 times)</i>'}}]}]}]}",
                  "{'cards':[{'sections':null}]}", "{'cards':[{'sections':null}]}");
}

/* An earlier release may have chosen these members, and posted them under one requestId. */
static void a_message_made_again_keeps_members_that_would_now_go_apart(void **state)
{
    (void)state;
    json_t *widgets = json_array();
    for (int i = 0; i < 101; i++)
        json_array_append_new(widgets, json_pack("{s:{s:s}}", "openLink", "url", "/no-scheme"));
    char *list = json_dumps(widgets, JSON_COMPACT);
    char *card = mem_format("{'sections':[{'widgets':%s}]}", list);
    char *member = mem_format("{'cards':[%s]}", card);
    char *merged = mem_format("{'text':'" HEADING(3, "") "','cards':[%s,{},%s]}", card, card);
    EXPECT_MERGED(merged, member, "{'cards':[{}]}", member);
    free(merged);
    free(member);
    free(card);
    free(list);
    json_decref(widgets);
}

static void an_open_code_block_is_closed(void **state)
{
    (void)state;
    EXPECT_MERGED("{'text':'" HEADING(
                      3, ": a") "\\n\\n```a\\n```\\n\\n```b```\\n\\nc','thread':{'name':'t'}}",
                  "{'text':'```a','thread':{'name':'t'}}",
                  "{'text':'```b```','thread':{'name':'t'}}", "{'text':'c','thread':{'name':'t'}}");
}

static void cards_keep_their_summaries_and_get_ids_of_their_own(void **state)
{
    (void)state;
    EXPECT_MERGED("{'text':'" HEADING(2, ": f") "','cards':[{'name':'a'},{'name':'b'}],"
                                                "'fallbackText':'2 messages: f\\nf\\ng',"
                                                "'previewText':'2 messages: f\\nq'}",
                  "{'cards':[{'name':'a'}],'fallbackText':'f','text':null}",
                  "{'cards':[{'name':'b'}],'fallback_text':'g','previewText':'q','text':''}");
    EXPECT_MERGED(
        "{'text':'" HEADING(4, "") "','cardsV2':[{'cardId':'card-1','card':{}},"
                                   "{'card':{},'cardId':'card-2'},{'card':{},'cardId':'x'},{'"
                                   "cardId':'card-3','card':{}}]}",
        "{'cardsV2':[{'cardId':'card-1','card':{}}]}", "{'cardsV2':[{'card':{}}]}",
        "{'cards_v2':[{'card_id':'x','card':{}}]}", "{'cardsV2':[{'cardId':'x','card':{}}]}");
}

static void a_single_member_goes_byte_for_byte_whatever_its_size(void **state)
{
    (void)state;
    struct merger *merger = merger_new(&(struct message_size){1, 1, 1});
    assert_true(add(merger, (struct sent){HOOK, " {'text' : '\\u0061```'}\n", "Via: x\n", NULL}));
    assert_false(add(merger, (struct sent){.target = HOOK, TEXT}));
    struct request *request = merger_request(merger);
    assert_string_equal(request->body, " {\"text\" : \"\\u0061```\"}\n");
    assert_string_equal(request->headers, "Via: x\n");
    free(request);
    merger_free(merger);
}

static void what_is_not_understood_goes_alone(void **state)
{
    (void)state;
    const struct sent cases[] = {
        {.target = HOOK "&requestId=r", TEXT},
        {.target = HOOK "&messageId=client-a", TEXT},
        {.target = HOOK "&novel=1", TEXT},
        {.target = HOOK "&token=u", TEXT},
        {.target = HOOK, TEXT, "Content-Encoding: identity\n"},
        {.target = HOOK, TEXT, "If-Match: 1\n"},
        {.target = HOOK, "{text:'a'}"},
        {.target = HOOK, "{'text':7}"},
        {.target = HOOK, "{'fallbackText':'a'}"},
        {.target = HOOK, "{'text':'a','attachment':[{}]}"},
        {.target = HOOK, "{'text':'a','thread':{'novel':'a'}}"},
        {.target = HOOK, "{'text':'````a'}"},
        {.target = HOOK, "{'text':'a ``` b','markupSyntax':'MARKUP_SYNTAX_MARKDOWN'}"},
        {.target = HOOK, "{'text':'~~~\\na','markupSyntax':2}"},
        {.target = HOOK, "{'cards':[{}],'cardsV2':[{'card':{}}]}"},
        {.target = HOOK, "{'cardsV2':[{'card':{}}],'cards_v2':[{'card':{}}]}"},
        {.target = HOOK, "{'cards':[{'sections':7}]}"},
        {.target = HOOK, "{'cardsV2':[{'card':{},'novel':1}]}"},
        {MESSAGES "/m", TEXT, NULL, "PATCH"},
        {EDIT "&allowMissing=true", TEXT, NULL, "PATCH"},
        {EDIT, "{text:'a'}", NULL, "PATCH"},
        {EDIT, TEXT, NULL, "DELETE"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        EXPECT_FOR(phrase_of("%zu", i).text, traits_of(cases[i]).kind == MERGE_NEVER);
}

static void groups_differ_by_credential_thread_syntax_and_kind(void **state)
{
    (void)state;
    const struct sent cases[] = {
        {.target = HOOK, TEXT},
        {.target = HOOK "2", TEXT},
        {.target = MESSAGES, TEXT, "Authorization: Bearer a\n"},
        {.target = MESSAGES, TEXT, "Authorization: Bearer b\n"},
        {.target = HOOK "&threadKey=a", TEXT},
        {.target = HOOK "&threadKey=a&messageReplyOption=1", TEXT},
        {.target = HOOK, "{'text':'a','thread':{'threadKey':'b'}}"},
        {.target = HOOK, "{'text':'a','thread':{'name':'b'}}"},
        {.target = HOOK, "{'text':'```c\\na\\n```','markupSyntax':'MARKUP_SYNTAX_MARKDOWN'}"},
        {.target = HOOK, "{'cards':[{}]}"},
        {.target = HOOK, "{'cardsV2':[{'card':{}}]}"},
        {.target = HOOK, "{'text':'a','cards':[{}]}"},
        {.target = HOOK, "{'text':'a','cardsV2':[{'card':{}}]}"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_int_equal(traits_of(cases[i]).kind, MERGE_MESSAGE);
        for (size_t j = 0; j < COUNT_OF(cases); j++) {
            struct merger *merger = merger_new(NULL);
            assert_true(add(merger, cases[i]));
            assert_int_equal(add(merger, cases[j]), i == j);
            assert_int_equal(traits_of(cases[i]).group == traits_of(cases[j]).group, i == j);
            merger_free(merger);
        }
    }
    const struct sent alike = {
        MESSAGES "?token=t&alt=json&key=k&requestId=", "{'text':'b','cards':[]}",
        "user-agent: x\nX-Forwarded-For: 10.0.0.1\n", NULL};
    assert_int_equal(traits_of(alike).group, traits_of(cases[0]).group);
    assert_int_equal(traits_of((struct sent){.target = HOOK "&novel=1", "?"}).credential,
                     traits_of(cases[0]).credential);
    assert_int_not_equal(traits_of(cases[1]).credential, traits_of(cases[0]).credential);
}

static void edits_share_a_group_by_message_mask_and_credential(void **state)
{
    (void)state;
    const struct merge_traits edit = traits_of((struct sent){EDIT, TEXT, NULL, "PATCH"});
    assert_int_equal(edit.kind, MERGE_EDIT);
    assert_int_equal(traits_of((struct sent){EDIT, "{'text':'b'}", NULL, "PUT"}).group, edit.group);
    const struct sent others[] = {
        {MESSAGES "/n?updateMask=text", TEXT, NULL, "PATCH"},
        {EDIT ",cards", TEXT, NULL, "PATCH"},
        {EDIT, TEXT, "Authorization: Bearer b\n", "PATCH"},
        {EDIT, TEXT, "Accept-Encoding: gzip\n", "PATCH"},
    };
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        assert_int_not_equal(traits_of(others[i]).group, edit.group);
        assert_int_equal(traits_of(others[i]).message == edit.message, i > 0);
    }
    assert_int_equal(traits_of((struct sent){.target = HOOK "&messageId=m", TEXT}).message,
                     edit.message);
    assert_int_equal(traits_of((struct sent){.target = MESSAGES "/%6D/reactions", "{}"}).message,
                     edit.message);
    assert_int_equal(traits_of((struct sent){.target = HOOK, TEXT}).message, 0);
}

static void repeats_are_bounded_too(void **state)
{
    (void)state;
    struct merger *merger = merger_new(&(struct message_size){4096, 20, MAX_MESSAGE_BYTES});
    for (int i = 0; i <= MAX_MERGED_MESSAGES; i++)
        assert_int_equal(add(merger, (struct sent){.target = HOOK, TEXT}), i < MAX_MERGED_MESSAGES);
    merger_free(merger);
}

/* `kind` has a bit for text, and above it 1 for cards or 2 for cardsV2. */
static char *random_body(struct random *random, int64_t kind, int number)
{
    static const char *const noise[] = {"",   "```", "```a```", "\\n\\u0001", "\xE2\x82\xAC",
                                        "``", "\\\\"};
    static const char *const ids[] = {"", "'cardId':'',", "'cardId':'a',", "'card_id':'card-2',"};
    char *words = mem_format("%s %*s%s", noise[random_between(random, 0, COUNT_OF(noise) - 1)],
                             (int)random_between(random, 0, 200), "",
                             noise[random_between(random, 0, COUNT_OF(noise) - 1)]);
    char *text =
        kind & 1 ? mem_format("'markupSyntax':1,'text':'<t%d>%s',", number, words) : mem_text("");
    char *cards = kind / 2 == 0 ? mem_text("")
                  : kind / 2 == 1
                      ? mem_format("'cards':[{'name':'<c%d>','x':[0.1,1e9]}],", number)
                      : mem_format("'cardsV2':[{%s'card':{'name':'<c%d>'}},{'card':{}}],",
                                   ids[random_between(random, 0, COUNT_OF(ids) - 1)], number);
    char *body = mem_format("{%s%s'fallbackText':'<f%d>'}", text, cards, number);
    free(cards);
    free(text);
    free(words);
    return body;
}

/* Each mark is there once, in order, outside any code block, and followed by its count. */
static void expect_marks(const char *body, char letter, const int *counts, int distinct,
                         bool counted)
{
    const char *at = body;
    for (int i = 0; i < distinct; i++) {
        const struct phrase mark = phrase_of("<%c%d>", letter, i);
        const char *found = strstr(body, mark.text);
        assert_true(found && found > at && !strstr(found + 1, mark.text));
        int fences = 0;
        for (; (at = strstr(at, "```")) && at < found; at += 3)
            fences++;
        assert_int_equal(fences % 2, 0);
        at = found;
        const char *next = strstr(at, phrase_of("<%c%d>", letter, i + 1).text);
        const char *count = strstr(at, " times)");
        if (counted && counts[i] > 1)
            count = strstr(at, phrase_of("(%d times)", counts[i]).text);
        if (counted)
            assert_int_equal(count && (!next || count < next), counts[i] > 1);
    }
    assert_null(strstr(body, phrase_of("<%c%d>", letter, distinct).text));
}

static void expect_within(const struct request *merged, struct message_size limits)
{
    json_t *json = json_loads(merged->body, JSON_REJECT_DUPLICATES, NULL), *ids = json_object(),
           *card;
    const json_t *cards_v2 = json_object_get(json, "cardsV2");
    assert_in_range(merged->body_size, 1, (size_t)limits.body_bytes);
    assert_in_range(json_string_length(json_object_get(json, "text")), 1,
                    (size_t)limits.text_bytes);
    assert_true(json_array_size(cards_v2) + json_array_size(json_object_get(json, "cards")) <=
                (size_t)limits.cards);
    size_t index;
    json_array_foreach (cards_v2, index, card)
        json_object_set(ids, json_string_value(json_object_get(card, "cardId")), card);
    assert_int_equal(json_object_size(ids), json_array_size(cards_v2));
    json_decref(ids);
    json_decref(json);
}

static bool merge_at_random(struct random *random)
{
    const struct message_size limits = {(int32_t)random_between(random, 50, 4096),
                                        (int32_t)random_between(random, 1, 20),
                                        (int32_t)random_between(random, 700, 6400)};
    const int64_t kind = random_between(random, 1, 5);
    struct merger *merger = merger_new(&limits), *again = merger_new(NULL);
    int counts[MAX_MERGED_MESSAGES + 1] = {0}, distinct = 0, members = 0;
    for (bool room = true; room; distinct += counts[distinct] > 0) {
        char *body = random_body(random, kind, distinct);
        const struct sent sent = {.target = HOOK, body};
        for (int64_t left = random_between(random, 0, 3) ? 1 : random_between(random, 2, 12);
             left && (room = add(merger, sent)); left--, members++, counts[distinct]++)
            assert_true(add(again, sent));
        free(body);
    }
    struct request *merged = merger_request(merger), *remade = merger_request(again);
    assert_string_equal(merged->body, remade->body);
    if (members > 1) {
        EXPECT_WITHIN(merged->body, phrase_of("\"%d messages", members).text);
        expect_within(merged, limits);
        expect_within(merged, merger_size(merger));
        expect_marks(merged->body, 't', counts, kind & 1 ? distinct : 0, true);
        expect_marks(merged->body, 'c', counts, kind / 2 ? distinct : 0, !(kind & 1));
        expect_marks(merged->body, 'f', counts, distinct, false);
    }
    free(merged);
    free(remade);
    merger_free(merger);
    merger_free(again);
    return members > 1;
}

static void folded_texts_fill_the_limits_and_are_made_again_alike(void **state)
{
    (void)state;
    static const char *const shapes[] = {"\\u0001 db", "a\\n\\n", "b\\n_(2 times)_ ", "```\\n"};
    for (uint64_t seed = 1; seed <= 100; seed++) {
        struct random random = {seed};
        const struct message_size limits = {(int32_t)random_between(&random, 200, 900), 1,
                                            (int32_t)random_between(&random, 700, 1500)};
        struct merger *merger = merger_new(&limits), *again = merger_new(NULL);
        const char *shape = shapes[seed % COUNT_OF(shapes)];
        for (;;) {
            if (!random_between(&random, 0, 9))
                shape = shapes[random_between(&random, 0, COUNT_OF(shapes) - 1)];
            const struct phrase body =
                phrase_of("{'text':'%s%d'}", shape, (int)random_between(&random, 8, 11));
            if (!add(merger, (struct sent){.target = HOOK, body.text}))
                break;
            assert_true(add(again, (struct sent){.target = HOOK, body.text}));
        }
        struct request *merged = merger_request(merger), *remade = merger_request(again);
        assert_string_equal(merged->body, remade->body);
        expect_within(merged, limits);
        expect_within(merged, merger_size(merger));
        free(merged);
        free(remade);
        merger_free(merger);
        merger_free(again);
    }
}

static void whatever_goes_in_comes_out_once_within_the_limits(void **state)
{
    (void)state;
    int merged = 0;
    for (uint64_t seed = 1; seed <= 300; seed++)
        merged += merge_at_random(&(struct random){seed});
    assert_true(merged > 200);
}

int test_merge(void)
{
    setenv("TZ", "UTC", 1);
    tzset();
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_identical_neighbours_are_counted),
        cmocka_unit_test(a_message_made_again_keeps_members_that_would_now_go_apart),
        cmocka_unit_test(an_open_code_block_is_closed),
        cmocka_unit_test(cards_keep_their_summaries_and_get_ids_of_their_own),
        cmocka_unit_test(a_single_member_goes_byte_for_byte_whatever_its_size),
        cmocka_unit_test(what_is_not_understood_goes_alone),
        cmocka_unit_test(groups_differ_by_credential_thread_syntax_and_kind),
        cmocka_unit_test(edits_share_a_group_by_message_mask_and_credential),
        cmocka_unit_test(repeats_are_bounded_too),
        cmocka_unit_test(folded_texts_fill_the_limits_and_are_made_again_alike),
        cmocka_unit_test(whatever_goes_in_comes_out_once_within_the_limits),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
