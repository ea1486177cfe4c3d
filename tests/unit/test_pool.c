#include "suite.h"

#include "base/pool.h"
#include "base/random.h"

struct item {
    int64_t first, last;
};

static void keeps_items_apart_and_reuses_those_given_back(void **state)
{
    (void)state;
    struct random random = {1};
    struct pool pool = {.item_size = sizeof(struct item)};
    struct item *items[1000] = {0};
    for (int32_t step = 0; step < 100000; step++) {
        const int64_t i = random_between(&random, 0, COUNT_OF(items) - 1);
        if (items[i]) {
            assert_true(items[i]->first == i && items[i]->last == -i);
            pool_give_back(&pool, items[i]);
            items[i] = NULL;
        } else {
            items[i] = pool_take(&pool);
            *items[i] = (struct item){i, -i};
        }
    }
    assert_in_range(pool.blocks.count, 2, 4);

    for (size_t i = 0; i < COUNT_OF(items); i++)
        if (items[i])
            pool_give_back(&pool, items[i]);
    pool_release(&pool);
}

int test_pool(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keeps_items_apart_and_reuses_those_given_back),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
