#include "expect.h"

#include "base/mem.h"
#include "message/excerpt.h"

#define TEN "123456789 "
#define TEN_WIDE "障害障害障害障害障害"

static void the_start_is_one_plain_line(void **state)
{
    (void)state;
    const char *const cases[][2] = {
        {"<users/all> *db_1* is\n\n_down_", "db_1 is down"},
        {"<chat-user data-user=\"users/1\"> <<b>users/all> <users/2", "users/all> users/2"},
        {"```\nmake: 2*3 `failed`\n```", "make: 2 3 failed"},
        {"<https://a/b|Run 7> and [run 8](https://a/c) at https://a/_d_ broke",
         "Run 7 and [run 8] at … broke"},
        {"<b>db1</b>: 3 < 5 > 2<br>ok", "db1: 3 < 5 > 2 ok"},
        {TEN TEN TEN TEN TEN "1234567890", TEN TEN TEN TEN TEN "1234567890"},
        {TEN TEN TEN TEN TEN "a 1234567890", TEN TEN TEN TEN TEN "a…"},
        {"on a-very-long-name-of-a-host.in-a-very-long-domain.example.com", "on…"},
        {"a" TEN_WIDE TEN_WIDE, "a" TEN_WIDE "障害障害障害障害障…"},
        {TEN_WIDE "障害障害障害障害障か\u3099", TEN_WIDE "障害障害障害障害障…"},
        {"<users/all>", ""},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        assert_string_equal(excerpt_of(cases[i][0]).text, cases[i][1]);
        assert_true(strlen(cases[i][1]) <= excerpt_max_bytes(strlen(cases[i][0])));
    }
}

int test_excerpt(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_start_is_one_plain_line),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
