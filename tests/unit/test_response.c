#include "expect.h"

#include "base/mem.h"
#include "gateway/upstream/response.h"

#define ZLIB_CONST
#include <zlib.h>

#define NAMED(name) "{\"text\":\"spaces/X/messages/no\",\"name\":\"" name "\"}"
#define TEN "0123456789"

static struct response *response_of(const char *type, const char *body, bool packed)
{
    struct response *response = response_new();
    const struct phrase header = phrase_of("Content-Type: %s\r\n", type);
    response_add_line(response, header.text, strlen(header.text));
    if (!packed) {
        evbuffer_add(response->body, body, strlen(body));
        return response;
    }
    response_add_line(response, "Content-Encoding: gzip", strlen("Content-Encoding: gzip"));
    Bytef bytes[512];
    z_stream stream = {.next_in = (const Bytef *)body,
                       .avail_in = (uInt)strlen(body),
                       .next_out = bytes,
                       .avail_out = sizeof bytes};
    deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, MAX_WBITS + 16, 8, Z_DEFAULT_STRATEGY);
    assert_int_equal(deflate(&stream, Z_FINISH), Z_STREAM_END);
    evbuffer_add(response->body, bytes, stream.total_out);
    deflateEnd(&stream);
    return response;
}

static void a_page_is_known_by_its_type_or_its_start(void **state)
{
    (void)state;
    static const struct {
        const char *type, *body;
        bool is_html;
    } cases[] = {
        {"Text/HTML; charset=utf-8", "Sign in", true},
        {"text/plain", "\r\n <!DOCTYPE html>", true},
        {"application/json", "{\"text\":\"<html>\"}", false},
        {"application/json", "", false},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        struct response *response = response_of(cases[i / 2].type, cases[i / 2].body, i % 2);
        EXPECT_FOR(cases[i / 2].body, response_is_html(response) == cases[i / 2].is_html);
        response_free(response);
    }
}

static void only_a_safe_name_of_a_message_is_taken(void **state)
{
    (void)state;
    static const char *const cases[][2] = {
        {NAMED("spaces/A/messages/b-C_1.d"), "b-C_1.d"},
        {NAMED("spaces/A/messages/" TEN TEN TEN TEN TEN TEN "123"), TEN TEN TEN TEN TEN TEN "123"},
        {NAMED("spaces/A/messages/" TEN TEN TEN TEN TEN TEN "1234"), ""},
        {NAMED("spaces/A/messages/B/reactions/C"), ""},
        {NAMED("spaces/A/messages/\\u001b[2J"), ""},
        {NAMED("spaces/A/members/B"), ""},
        {NAMED("spaces/A"), ""},
        {"{\n  \"name\": \"spaces/A/messages/B\",\n  \"text\": \"x\"\n}", "B"},
        {"{\"name\":\"spaces/A/messages/B/reactions/C\"}", ""},
        {"{\"thread\":{\"name\":\"spaces/A/messages/no\"}}", ""},
        {"{\"name\":\"spaces/A/messages/cut", ""},
        {"{\"name\":7}", ""},
        {"<html>", ""},
        {"", ""},
    };
    for (size_t i = 0; i < 2 * COUNT_OF(cases); i++) {
        struct response *response = response_of("application/json", cases[i / 2][0], i % 2);
        assert_string_equal(response_message_name(response).text, cases[i / 2][1]);
        response_free(response);
    }
}

int test_response(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_page_is_known_by_its_type_or_its_start),
        cmocka_unit_test(only_a_safe_name_of_a_message_is_taken),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
