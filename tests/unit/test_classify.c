#include "expect.h"

#include "base/mem.h"
#include "call/facts.h"

#define MESSAGES "/v1/spaces/A/messages"
#define BEARER "Bearer one"

static enum route_result classify(struct call_request request, struct call_facts *facts)
{
    struct route route;
    struct error error;
    const char *chat_path;
    return call_classify(&request, facts, &route, &chat_path, &error);
}

static struct call_facts facts_of(const char *verb, const char *path, const char *query,
                                  const char *authorization)
{
    struct call_facts facts;
    assert_int_equal(
        classify((struct call_request){verb, path, query, authorization, NULL}, &facts),
        ROUTE_FOUND);
    return facts;
}

static void the_project_is_the_first_that_is_given(void **state)
{
    (void)state;
    static const struct {
        struct call_request request;
        const char *project;
    } cases[] = {
        {{"POST", "/projects/a.b%3Ac" MESSAGES, "token=t", NULL, "header"}, "a.b:c"},
        {{"POST", MESSAGES, "token=t", NULL, "header"}, "header"},
        {{"POST", MESSAGES, "key=k&token=t", NULL, NULL}, "webhooks"},
        {{"POST", MESSAGES, "token=t", BEARER, NULL}, "default"},
        {{"POST", MESSAGES, "pageToken=t&token=", NULL, NULL}, "default"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct call_facts facts;
        assert_int_equal(classify(cases[i].request, &facts), ROUTE_FOUND);
        assert_string_equal(facts.place.project, cases[i].project);
    }
}

static void a_webhook_is_queued_and_counts_against_its_space_only(void **state)
{
    (void)state;
    const struct call_facts facts = facts_of("POST", MESSAGES, "token=t", NULL);
    assert_true(facts.queued);
    assert_int_equal(facts.quotas,
                     QUOTA_BIT(QUOTA_SPACE_WRITES) | QUOTA_BIT(QUOTA_SPACE_IMPORT_WRITES));
    assert_false(facts_of("POST", MESSAGES, NULL, BEARER).queued);
}

static void unusual_paths_keep_their_method_and_space(void **state)
{
    (void)state;
    static const char *const cases[][4] = {
        {"POST", "/v1/spaces%2F%41/messages", "spaces.messages.create", "A"},
        {"POST", "/v1/spaces%3Asetup", "spaces.setup", ""},
        {"POST", "/v1/spaces/-/messages:search", "spaces.messages.search", ""},
        {"GET", "/v1/media/spaces/A//x", "media.download", ""},
        {"DELETE", "/v1/customEmojis/:party:", "customEmojis.delete", ""},
        {"GET", "/v1/spaces/A/members/ann@example.com", "spaces.members.get", "A"},
        {"POST", "/v2/spaces/A/novelties", "unknown", "A"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct call_facts facts = facts_of(cases[i][0], cases[i][1], NULL, BEARER);
        assert_string_equal(facts.method, cases[i][2]);
        assert_string_equal(facts.place.space, cases[i][3]);
    }
}

static void an_unknown_method_counts_against_its_space(void **state)
{
    (void)state;
    const char *path = "/v1/spaces/A/novelties";
    assert_int_equal(facts_of("POST", path, NULL, BEARER).quotas, QUOTA_BIT(QUOTA_SPACE_WRITES));
    assert_int_equal(facts_of("GET", path, NULL, BEARER).quotas, QUOTA_BIT(QUOTA_SPACE_READS));
    assert_int_equal(facts_of("GET", "/v1/novelties", NULL, BEARER).quotas, 0);
}

static void paths_that_could_mislead_are_refused(void **state)
{
    (void)state;
    static const char *const invalid[] = {
        "/v1/spaces/A/../B/messages",  "/v1/spaces/A/%2e%2e/B/messages", "/v1//spaces/A/messages",
        "/v1/spaces/A%0d%0a/messages", "/v1/spaces/A%00/messages",       "/v1/spaces/a'b/messages",
        "/projects//v1/spaces",        "/projects/a%2Fb/v1/spaces"};
    static const char *const foreign[] = {"", "/", "/batch", "/v1", "//host/v1/spaces"};
    struct call_facts facts;
    for (size_t i = 0; i < COUNT_OF(invalid); i++)
        EXPECT_FOR(invalid[i], classify((struct call_request){.verb = "POST", .path = invalid[i]},
                                        &facts) == ROUTE_INVALID);
    for (size_t i = 0; i < COUNT_OF(foreign); i++)
        EXPECT_FOR(foreign[i], classify((struct call_request){.verb = "POST", .path = foreign[i]},
                                        &facts) == ROUTE_NOT_CHAT);
}

static void only_harmless_calls_are_repeatable(void **state)
{
    (void)state;
    assert_true(facts_of("GET", MESSAGES, NULL, BEARER).repeatable);
    assert_true(facts_of("PATCH", MESSAGES "/m", NULL, BEARER).repeatable);
    assert_true(facts_of("POST", MESSAGES, "a=b&requestId=1", BEARER).repeatable);
    assert_false(facts_of("POST", MESSAGES, "requestId=", BEARER).repeatable);
    assert_false(facts_of("POST", "/v1/spaces/A/members", "requestId=1", BEARER).repeatable);
}

static void users_and_admins_change_the_quotas(void **state)
{
    (void)state;
    assert_int_not_equal(facts_of("GET", "/v1/customEmojis", NULL, BEARER).user,
                         facts_of("GET", "/v1/customEmojis", NULL, "Bearer two").user);
    assert_int_equal(facts_of("GET", MESSAGES, NULL, BEARER).user, 0);
    assert_int_equal(facts_of("GET", "/v1/spaces:search", "useAdminAccess=true", BEARER).quotas,
                     QUOTA_BIT(QUOTA_PROJECT_SPACE_READS));
}

static void targets_are_read_and_cover_their_places(void **state)
{
    (void)state;
    static const char *const covering[] = {"all", "spaces/A", "projects/p"};
    static const char *const others[] = {"spaces/p", "spaces/AA", "projects/A"};
    static const char *const wrong[] = {"", "allow", "A", "spaces/", "spaces/A/b", "spaces/a:b"};
    const struct place place = {"p", "A"};
    struct target target;
    struct error error;
    for (size_t i = 0; i < COUNT_OF(covering); i++) {
        EXPECT_FOR(covering[i],
                   target_parse(covering[i], &target, &error) && target_covers(&target, &place));
        EXPECT_FOR(others[i],
                   target_parse(others[i], &target, &error) && !target_covers(&target, &place));
    }
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        EXPECT_FOR(wrong[i], !target_parse(wrong[i], &target, &error));
}

int test_classify(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_project_is_the_first_that_is_given),
        cmocka_unit_test(a_webhook_is_queued_and_counts_against_its_space_only),
        cmocka_unit_test(unusual_paths_keep_their_method_and_space),
        cmocka_unit_test(an_unknown_method_counts_against_its_space),
        cmocka_unit_test(paths_that_could_mislead_are_refused),
        cmocka_unit_test(only_harmless_calls_are_repeatable),
        cmocka_unit_test(users_and_admins_change_the_quotas),
        cmocka_unit_test(targets_are_read_and_cover_their_places),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
