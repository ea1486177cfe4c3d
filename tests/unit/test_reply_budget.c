#include "suite.h"

#include "base/mem.h"
#include "gateway/upstream/reply_budget.h"

enum {
    KIB = 1024,
    LIMIT_BYTES = 8 * KIB * KIB,
    UNCOUNTED_KIB = 256,
};

/* Gives how many KiB the reply could take beyond those that are not counted. */
static int64_t fill(struct reply_budget *budget, struct evbuffer *body, struct place place)
{
    static const char piece[16 * KIB];
    while (reply_budget_add(budget, LIMIT_BYTES, &place, body, piece, sizeof piece))
        continue;
    return (int64_t)evbuffer_get_length(body) / KIB - UNCOUNTED_KIB;
}

static void whoever_fills_the_limit_leaves_room_for_other_spaces_and_projects(void **state)
{
    (void)state;
    static const struct {
        struct place place;
        int64_t kib;
    } replies[] = {
        {{"greedy", "A"}, 8192}, {{"greedy", "A"}, 0},  {{"greedy", ""}, 0},
        {{"greedy", "B"}, 1024}, {{"greedy", "C"}, 0},  {{"other", "A"}, 0},
        {{"other", ""}, 1024},   {{"a-third", "D"}, 0},
    };
    struct reply_budget budget = {0};
    struct evbuffer *bodies[COUNT_OF(replies)];
    for (size_t i = 0; i < COUNT_OF(replies); i++) {
        bodies[i] = evbuffer_new();
        assert_int_equal(fill(&budget, bodies[i], replies[i].place), replies[i].kib);
    }
    for (size_t i = 0; i < COUNT_OF(replies); i++)
        evbuffer_free(bodies[i]);
    assert_int_equal(budget.bytes, 0);
    assert_int_equal(map_count(&budget.shares), 0);
}

int test_reply_budget(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whoever_fills_the_limit_leaves_room_for_other_spaces_and_projects),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
