#include "expect.h"
#include "unfold.h"

#include "base/random.h"
#include "base/text.h"
#include "message/fold.h"

static void expect_folded(const char *const *texts, const char *expected)
{
    struct fold *fold = fold_new(*texts);
    while (*++texts)
        EXPECT_FOR(*texts, fold_add(fold, *texts, SIZE_MAX) == FOLD_ADDED);
    char *entry = fold_text(fold);
    assert_string_equal(entry, expected);
    free(entry);
    fold_free(fold);
}

#define EXPECT_FOLDED(expected, ...)                                                               \
    expect_folded((const char *const[]){__VA_ARGS__, NULL}, expected)

static void whole_words_are_listed_in_order(void **state)
{
    (void)state;
    EXPECT_FOLDED("Disk {…} is 97% full on {…}.\n_(4 times)_: sda1 db1, sdb1 db2 (×2), sda1 db3",
                  "Disk sda1 is 97% full on db1.", "Disk sdb1 is 97% full on db2.",
                  "Disk sdb1 is 97% full on db2.", "Disk sda1 is 97% full on db3.");
    EXPECT_FOLDED("*{…}* at={…}, ‘{…}’ `{…}`\n"
                  "_(2 times)_: zürich-1.example:9100 1,024 /dev/sda1 9%, b2 -7 c@d3.example 10%",
                  "*zürich-1.example:9100* at=1,024, ‘/dev/sda1’ `9%`",
                  "*b2* at=-7, ‘c@d3.example’ `10%`");
    EXPECT_FOLDED(
        "[{…}] <users/1> [a 1](//b) http://c/1\n```\nd1\n```\n{…}\n_(2 times)_: e1 3, e2 4",
        "[e1] <users/1> [a 1](//b) http://c/1\n```\nd1\n```\n3",
        "[e2] <users/1> [a 1](//b) http://c/1\n```\nd1\n```\n4");
    EXPECT_FOLDED("a < {…} > b\n_(2 times)_: 1, 2", "a < 1 > b", "a < 2 > b");
}

static void an_entry_shows_where_it_starts_and_ends(void **state)
{
    (void)state;
    EXPECT_FOLDED("db1\n\nis up", "db1\n\nis up");
    EXPECT_FOLDED("db1 {…}\n_(2 times)_", "db1 {…}", "db1 {…}");
    EXPECT_FOLDED("{…}\n\nis up\n_(2 times, 3 lines)_: db1, db2", "db1\n\nis up", "db2\n\nis up");
    EXPECT_FOLDED("{…}\n_(2 times)_: 1, 2\n_(1 time)_", "{…}\n_(2 times)_: 1, 2");
}

static void other_differences_never_fold(void **state)
{
    (void)state;
    const char *const pairs[][2] = {
        {"db1 is DOWN", "db1 is UP"},
        {"db1=DOWN", "db1=UP"},
        {"🔴db1", "🟢db1"},
        {"db1がダウン", "db1が復旧"},
        {"on db1", "on db"},
        {"a 1", "a  1"},
        {"{…} 1", "{…} 2"},
        {"<users/1>", "<users/2>"},
        {"<chat-user data-user=\"users/1\">", "<chat-user data-user=\"users/2\">"},
        {"<https://a|run 1>", "<https://a|run 2>"},
        {"[run [a] 1](https://a)", "[run [a] 2](https://a)"},
        {"[run](a \"1\")", "[run](a \"2\")"},
        {"https://a/?b=1", "https://a/?b=2"},
        {"http://[::1]/a", "http://[::2]/a"},
        {"(a.example/b?c=1)", "(a.example/b?c=2)"},
        {"a.example?c=1", "a.example?c=2"},
        {"10.0.0.1:80/b?c=1", "10.0.0.1:80/b?c=2"},
        {"```\nssh db1\n```", "```\nssh db2\n```"},
        {"~~~\nssh db1\n~~~", "~~~\nssh db2\n~~~"},
        {"`ssh db1`", "`ssh db2`"},
    };
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        struct fold *fold = fold_new(pairs[i][0]);
        EXPECT_FOR(pairs[i][0], fold_add(fold, pairs[i][1], SIZE_MAX) == FOLD_UNLIKE);
        fold_free(fold);
    }
}

/* '#' stands for a number. The pieces before WHOLE_PIECES must stay as they are. */
static const char *const pieces[] = {
    " <users/#> ",
    " <https://a/#|b #> ",
    " [c #](//d/#) ",
    " https://e/?f=# ",
    "\n```\ng #\n```\n",
    " db#",
    " #",
    "#",
    " é#",
    " #,#",
    " #%",
    " ",
    ", ",
    "\n",
    "\n\n",
    "up",
    "*",
    "_",
    "-",
    ": ",
    "…",
    " (×#)",
    "\n_(# times)_",
    "{…}",
};
enum {
    WHOLE_PIECES = 5,
    MAX_PIECES = 6,
    MAX_TEXTS = 40
};

static char *fill(const char *shape, struct random *random, uint64_t varying)
{
    char *text = mem_text(shape);
    for (char *at = text; (at = strchr(at, '#')); varying >>= 1)
        *at = (char)('1' + (varying & 1 ? random_between(random, 0, 2) : 0));
    return text;
}

/* Gives how many texts folded. */
static size_t fold_at_random(struct random *random)
{
    char shape[256], *end = shape, *texts[MAX_TEXTS];
    size_t chosen[MAX_PIECES], count = 1;
    for (size_t i = 0; i < MAX_PIECES; i++) {
        chosen[i] = (size_t)random_between(random, 0, COUNT_OF(pieces) - 1);
        end = stpcpy(end, pieces[chosen[i]]);
    }
    const uint64_t varying = (uint64_t)random_between(random, 0, 4095);
    const size_t max_bytes = (size_t)random_between(random, 40, 400);
    struct fold *fold = fold_new(texts[0] = fill(shape, random, varying));
    for (int tries = 1; tries < MAX_TEXTS; tries++) {
        const size_t bytes = fold_bytes(fold);
        texts[count] = fill(shape, random, varying);
        if (fold_add(fold, texts[count], max_bytes) == FOLD_ADDED) {
            assert_in_range(fold_bytes(fold), bytes, max_bytes);
            count++;
        } else {
            assert_int_equal(fold_bytes(fold), bytes);
            free(texts[count]);
        }
    }
    char *entry = fold_text(fold);
    EXPECT_FOR(entry, unfolds_to(entry, texts, count));
    for (size_t i = 0, at = 0; i < MAX_PIECES; at += strlen(pieces[chosen[i++]]))
        for (size_t j = 0; chosen[i] < WHOLE_PIECES && j < count; j++)
            EXPECT_FOR(entry,
                       memmem(entry, strlen(entry), texts[j] + at, strlen(pieces[chosen[i]])));
    for (size_t i = 0; i < count; i++)
        free(texts[i]);
    free(entry);
    fold_free(fold);
    return count;
}

static void every_text_reads_back_with_its_markup_whole(void **state)
{
    (void)state;
    size_t folded = 0;
    for (uint64_t seed = 1; seed <= 2000; seed++)
        folded += fold_at_random(&(struct random){seed});
    assert_true(folded > 20000);
}

int test_fold(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_words_are_listed_in_order),
        cmocka_unit_test(an_entry_shows_where_it_starts_and_ends),
        cmocka_unit_test(other_differences_never_fold),
        cmocka_unit_test(every_text_reads_back_with_its_markup_whole),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
