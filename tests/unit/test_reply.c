#include "expect.h"

#include "base/mem.h"
#include "chat/reply.h"

#include <stdlib.h>

#define NOW_MS INT64_C(1772373930000) /* Sun, 01 Mar 2026 14:05:30 GMT */
#define DETAIL(fields) "{'error':{'details':[{" fields "}]}}"
#define REASON(word) "{'error':{'errors':[{'reason':'" word "'}]}}"

/* The body has ' for ", to spare the backslashes. */
static struct reply reply_to(int32_t status, const char *retry_after, const char *body)
{
    char message[REPLY_MESSAGE_SIZE], *json = mem_text(body);
    for (char *quote = json; (quote = strchr(quote, '\''));)
        *quote = '"';
    const struct reply reply = reply_read(status, retry_after, json, strlen(json), NOW_MS, message);
    free(json);
    return reply;
}

static void status_and_body_give_the_verdict_and_whose_quota(void **state)
{
    (void)state;
    static const struct {
        int32_t status;
        const char *body;
        enum verdict verdict;
        enum quota_scope scope;
    } cases[] = {
        {200, "{}", VERDICT_DELIVERED, SCOPE_NONE},
        {302, "", VERDICT_REJECTED, SCOPE_NONE},
        {400, "{'error':{'message':'1 per space'}}", VERDICT_REJECTED, SCOPE_NONE},
        {403, REASON("forbidden"), VERDICT_REJECTED, SCOPE_NONE},
        {403, REASON("rateLimitExceeded"), VERDICT_RATE_LIMITED, SCOPE_NONE},
        {403, REASON("userRateLimitExceeded"), VERDICT_RATE_LIMITED, SCOPE_USER},
        {403, DETAIL("'reason':'RATE_LIMIT_EXCEEDED'"), VERDICT_RATE_LIMITED, SCOPE_NONE},
        {408, "", VERDICT_UNAVAILABLE, SCOPE_NONE},
        {409, "{'error':{'status':'ABORTED'}}", VERDICT_UNAVAILABLE, SCOPE_NONE},
        {409, "{'error':{'status':'ALREADY_EXISTS'}}", VERDICT_REJECTED, SCOPE_NONE},
        {409, "", VERDICT_REJECTED, SCOPE_NONE},
        {499, "{'error':{'status':'CANCELLED'}}", VERDICT_UNKNOWN, SCOPE_NONE},
        {429, "{'error':{'details':[1,null],'message':7}}", VERDICT_RATE_LIMITED, SCOPE_NONE},
        {429, DETAIL("'metadata':{'quota_limit':'WritesPerMinutePerProject'}"),
         VERDICT_RATE_LIMITED, SCOPE_PROJECT},
        {429, DETAIL("'violations':[{'quotaId':'PerMinutePerProjectPerUser'}]"),
         VERDICT_RATE_LIMITED, SCOPE_USER},
        {429, "{'error':{'message':'Writes per second per space'}}", VERDICT_RATE_LIMITED,
         SCOPE_SPACE},
        {500, "{", VERDICT_UNKNOWN, SCOPE_NONE},
        {502, "<html>", VERDICT_UNKNOWN, SCOPE_NONE},
        {503, "[]", VERDICT_UNAVAILABLE, SCOPE_NONE},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct reply reply = reply_to(cases[i].status, NULL, cases[i].body);
        EXPECT_FOR(cases[i].body, reply.verdict == cases[i].verdict);
        EXPECT_FOR(cases[i].body, reply.named_scope == cases[i].scope);
    }
}

static void the_longest_wait_asked_for_holds_up_to_an_hour(void **state)
{
    (void)state;
    assert_int_equal(reply_to(429, "7", "").retry_after_ms, 7000);
    assert_int_equal(reply_to(429, "Sun, 01 Mar 2026 14:06:00 GMT", "").retry_after_ms, 30000);
    assert_int_equal(reply_to(429, "Sun, 01 Mar 2026 14:00:00 GMT", "").retry_after_ms, 0);
    assert_int_equal(reply_to(429, "01 Mar 9999 14:00:00 GMT", "").retry_after_ms, 3600000);
    assert_int_equal(reply_to(429, "soon", "").retry_after_ms, 0);
    assert_int_equal(reply_to(429, "7", DETAIL("'retryDelay':'28.5s'")).retry_after_ms, 28500);
    assert_int_equal(reply_to(429, "30", DETAIL("'retryDelay':'28s'")).retry_after_ms, 30000);
    assert_int_equal(reply_to(429, "999999999999999999", "").retry_after_ms, 3600000);
}

static void our_own_errors_have_googles_shape(void **state)
{
    (void)state;
    char message[REPLY_MESSAGE_SIZE], *body = reply_error_body(429, "say \"no\"\xFF");
    assert_string_equal(reply_read(429, NULL, body, strlen(body), NOW_MS, message).code,
                        "RESOURCE_EXHAUSTED");
    assert_string_equal(message, "say \"no\"?");
    EXPECT_WITHIN(body, "\"code\":429");
    free(body);
}

int test_reply(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(status_and_body_give_the_verdict_and_whose_quota),
        cmocka_unit_test(the_longest_wait_asked_for_holds_up_to_an_hour),
        cmocka_unit_test(our_own_errors_have_googles_shape),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
