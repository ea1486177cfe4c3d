#include "expect.h"

#include "base/mem.h"
#include "call/sender.h"

static void matches_only_whole_parts(void **state)
{
    (void)state;
    static const struct {
        const char *filter, *matched, *unmatched;
    } cases[] = {
        {"10.0.0.7", "10.0.0.7 curl", "10.0.0.71 curl"},
        {" 10.0.0.7 ", "10.0.0.7", "110.0.0.7"},
        {"10.0.0.7", "10.0.0.7 curl", "10.0.0.8 10.0.0.7"},
        {"10.0.0.7 CURL", "10.0.0.7 curl", "10.0.0.7 curly"},
        {"Curl", "fd00::1 curl", "10.0.0.7 libcurl"},
        {"10.0.0.0/24", "10.0.0.255 curl", "10.0.1.0 curl"},
        {"FD00:0::1", "fd00::1 curl", "fd00::11 curl"},
        {"fd00::/8", "fd12::1", "fe00::1"},
        {"::/0", "10.0.0.7", "nightly"},
        {"0.0.0.0/0", "10.0.0.7", ""},
        {"backup", "Backup", "nightly backup"},
        {"nightly backup", "Nightly Backup", "nightly"},
        {"localhost", "localhost", "127.0.0.1 curl"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct sender_filter filter;
        struct error error;
        EXPECT_FOR(cases[i].filter, sender_filter_parse(cases[i].filter, &filter, &error));
        EXPECT_FOR(cases[i].filter, sender_filter_matches(&filter, cases[i].matched));
        EXPECT_FOR(cases[i].filter, !sender_filter_matches(&filter, cases[i].unmatched));
        assert_true(sender_filter_matches(&(struct sender_filter){0}, cases[i].unmatched));
    }
}

static void refuses_what_could_match_nobody_or_everybody(void **state)
{
    (void)state;
    static const char *const wrong[] = {
        "", "  ", "10.0.0.0/", "10.0.0.0/33",
        "0123456789012345678901234567890123456789012345678901234567890123"};
    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        EXPECT_FOR(wrong[i],
                   !sender_filter_parse(wrong[i], &(struct sender_filter){0}, &(struct error){0}));
}

static void only_a_name_with_an_address_has_a_product(void **state)
{
    (void)state;
    assert_string_equal(sender_product("::1 curl"), "curl");
    assert_string_equal(sender_product("10.0.0.7"), "");
    assert_null(sender_product("nightly backup"));
}

int test_sender(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(matches_only_whole_parts),
        cmocka_unit_test(refuses_what_could_match_nobody_or_everybody),
        cmocka_unit_test(only_a_name_with_an_address_has_a_product),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
