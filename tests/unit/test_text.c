#include "expect.h"

#include "base/mem.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

static void inert_text_keeps_letters_and_loses_controls(void **state)
{
    (void)state;
    static const char override[] = {'a', '\xE2', '\x80', '\xAE', 'b', '\0'};
    static const char *const cases[][2] = {
        {"Größe 日本語 🔥", "Größe 日本語 🔥"},
        {"\x1b[2J\r\n\t\x7f", "?[2J????"},
        {"\xC2\x9B", "?"},
        {override, "a?b"},
        {"\xFF\xC3", "??"},
        {"\xED\xA0\x80", "???"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char *inert = text_inert(cases[i][0]);
        assert_string_equal(inert, cases[i][1]);
        free(inert);
    }
}

static void width_is_in_columns(void **state)
{
    (void)state;
    assert_int_equal(text_width("a日本"), 5);
    assert_int_equal(text_width("e\xCC\x81"), 1);
}

static void a_copy_says_when_it_is_cut(void **state)
{
    (void)state;
    char small[4];
    assert_true(TEXT_COPY(small, "abc"));
    assert_false(TEXT_COPY(small, "wxyz"));
    assert_string_equal(small, "wxy");
    assert_true(TEXT_COPY(small, NULL));
    assert_string_equal(small, "");
}

static void a_formatted_text_is_whole_at_any_length(void **state)
{
    (void)state;
    for (int length = 1; length < 600; length++) {
        char *text = mem_format("%*s", length, "z");
        assert_int_equal(strlen(text), length);
        assert_int_equal(text[length - 1], 'z');
        free(text);
    }
}

int test_text(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(inert_text_keeps_letters_and_loses_controls),
        cmocka_unit_test(width_is_in_columns),
        cmocka_unit_test(a_copy_says_when_it_is_cut),
        cmocka_unit_test(a_formatted_text_is_whole_at_any_length),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
