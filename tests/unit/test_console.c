/* The console never draws outside its screen or its memory, whatever the size and the keys. */
#include "expect.h"

#include "base/random.h"
#include "console/footer.h"
#include "console/keys.h"
#include "console/orders.h"
#include "console/screen.h"
#include "console/state/queue.h"
#include "console/state/replay.h"
#include "demo/past.h"
#include "demo/script.h"
#include "store/db/sql.h"

#include <curses.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_WIDTH = 250,
    MAX_HEIGHT = 70,
    /* Of each list, in the sweep. More lines would be drawn the same way, and take minutes. */
    MAX_ENTRIES = 5,
    WHOLE_SCREEN_EVERY = 7,
    /* Above this height, the Queue's other forms take turns. */
    LOW_SCREEN = 12,
    QUEUE_TURNS = 4,
    RANDOM_INPUTS = 1500,
    INPUTS_IN_A_ROW = 30,
};

struct bench {
    char directory[32];
    char *db_path;
    struct config *config;
    struct store *store;
    struct model *model;
    FILE *sink;
    SCREEN *screen;
};

static int open_bench(void **state)
{
    struct bench *bench = *state = mem_zeroed(sizeof *bench);
    struct error error;
    TEXT_COPY(bench->directory, "/tmp/chatquota-test-XXXXXX");
    assert_non_null(mkdtemp(bench->directory));
    bench->db_path = mem_format("%s/past.db", bench->directory);
    bench->config = config_new();
    assert_true(script_configure(bench->config, &error));
    assert_true(demo_record_past(bench->db_path, bench->config, &error));
    bench->store = store_open(bench->db_path, STORE_WRITE, &error);
    assert_non_null(bench->store);
    bench->model = model_new(bench->store, bench->config);

    bench->sink = fopen("/dev/null", "r+");
    bench->screen = newterm("xterm-256color", bench->sink, bench->sink);
    assert_non_null(bench->screen);
    paint_start_colours();
    return 0;
}

static int close_bench(void **state)
{
    struct bench *bench = *state;
    endwin();
    delscreen(bench->screen);
    fclose(bench->sink);
    model_free(bench->model);
    store_close(bench->store);
    config_free(bench->config);
    for (const char *const *end = (const char *const[]){"", "-wal", "-shm", "-lock", NULL}; *end;
         end++)
        unlink(phrase_of("%s%s", bench->db_path, *end).text);
    rmdir(bench->directory);
    free(bench->db_path);
    free(bench);
    return 0;
}

/* Painting asserts that each stroke is within this size. */
static struct area screen_of(int width, int height)
{
    resize_term(height, width);
    return (struct area){0, 0, (uint16_t)height, (uint16_t)width, true};
}

static void draw_frame(struct console *console, struct area screen)
{
    struct error error;
    store_begin_read(model_store(console->model));
    if (console->snapshot_is_due)
        EXPECT_FOR(error.message, screen_take_snapshot(console, &error));
    screen_draw(console, screen);
    EXPECT_FOR(error.message, store_end(model_store(console->model), &error));
}

static void press(struct console *console, int key)
{
    screen_handle(console, (struct input){INPUT_KEY, .key = key});
    draw_frame(console, screen_of(80, 24));
}

/* In replay, half a minute into the storm of the demo's past. Each view has been shown. */
static struct console *console_in_storm(const struct bench *bench)
{
    struct console *console = screen_new(bench->model, NULL);
    press(console, 'R');
    press(console, 'N');
    assert_true(console->incidents.list.count > 0);
    replay_go_to(console, console->incidents.list.items[0].start_ms + 30 * MS_PER_S);
    draw_frame(console, screen_of(80, 24));
    assert_true(console->snapshot.totals.calls[OUTCOME_WAITING] > 10);

    list_forget_selection(&console_page(console)->list);
    press(console, '1');
    press(console, ENTER_KEY);
    press(console, ENTER_KEY);
    assert_int_equal(console->open[console->depth], VIEW_CALL);
    for (enum view_id view = 0; view < VIEW_COUNT; view++) {
        console->depth = 0;
        console_show(console, view);
        draw_frame(console, screen_of(80, 24));
        EXPECT_FOR(console_page(console)->view->name, console_page(console)->list.entries.count);
    }
    return console;
}

static void show(struct console *console, enum view_id view)
{
    console->depth = 0;
    console->open[0] = view;
}

struct prompts {
    ARRAY(struct prompt) list;
};

/* Finds them by trying each key in each view, so that a new one needs no mention here. */
static void gather_prompts(struct console *console, struct prompts *prompts)
{
    for (const struct binding *binding = bindings; binding->label; binding++) {
        const int key = binding->keys[0];
        /* From Senders down, so that the controls' prompts are the longer ones about a sender. */
        for (enum view_id tab = TAB_COUNT;
             tab-- > 0 && key != CONTROL_KEY('z') && key != 'R' && key != 'L';) {
            console_show(console, tab);
            draw_frame(console, screen_of(80, 24));
            if (keys_find(console, key) != binding)
                continue;
            press(console, key);
            bool known = !console->prompt.kind;
            for (size_t i = 0; i < prompts->list.count; i++)
                known = known || prompts->list.items[i].kind == console->prompt.kind;
            if (!known) {
                footer_paste(console, L"10/min 障害");
                *ARRAY_PUSH(&prompts->list) = console->prompt;
            }
            press(console, ESCAPE_KEY);
        }
    }
}

/* No key opens the question that follows a mute, so this asks it about a call made to wait. */
static void gather_drop_offer(struct console *console, struct prompts *prompts)
{
    struct store *store = model_store(console->model);
    store_begin_write(store, false);
    const int64_t id = SQL_INT(store, "SELECT max(id) FROM calls WHERE queued AND NOT urgent");
    SQL_RUN(store, "UPDATE calls SET outcome = 0 WHERE id = ?", INT(id));
    SQL_RUN(store,
            "INSERT INTO outbox (call_id, queued_ms, verb, target, headers, body)"
            " VALUES (?, 0, 'POST', '', '', x'')",
            INT(id));
    orders_offer_drop(console, &(struct control){.target = {"all"}, .action = CONTROL_MUTE});
    assert_non_null(console->prompt.kind);
    *ARRAY_PUSH(&prompts->list) = console->prompt;
    press(console, ESCAPE_KEY);
    SQL_RUN(store, "DELETE FROM outbox WHERE call_id = ?", INT(id));
    SQL_RUN(store, "UPDATE calls SET outcome = 1 WHERE id = ?", INT(id));
    assert_true(store_end(store, &(struct error){0}));
}

/*
 * Each view and each prompt gets each size to itself. The whole screen, of which they get a part,
 * is drawn at some sizes of each width and each height, with the views taking turns.
 */
static void every_view_and_prompt_is_drawn_at_every_size(void **state)
{
    const struct bench *bench = *state;
    struct prompts prompts = {0};
    struct console *live = screen_new(bench->model, NULL);
    gather_prompts(live, &prompts);
    gather_drop_offer(live, &prompts);
    press(live, 'R');
    gather_prompts(live, &prompts);
    screen_free(live);
    assert_true(prompts.list.count >= 7);

    struct console *console = console_in_storm(bench);
    for (struct page *page = console->pages; page < console->pages + VIEW_COUNT; page++)
        page->list.entries.count = (size_t)min_i64((int64_t)page->list.entries.count, MAX_ENTRIES);
    store_begin_read(bench->store);
    for (int width = 1; width <= MAX_WIDTH; width++) {
        for (int height = 1; height <= MAX_HEIGHT; height++) {
            const struct area screen = screen_of(width, height);
            for (enum view_id view = 0; view < VIEW_COUNT; view++) {
                show(console, view);
                struct page *page = console_page(console);
                console->hotspots.list.count = 0;
                if ((width + height) % (WHOLE_SCREEN_EVERY * VIEW_COUNT) ==
                    WHOLE_SCREEN_EVERY * (int)view)
                    screen_draw(console, screen);
                page->view->draw(console, page, screen);
            }
            for (size_t i = 0; i < prompts.list.count; i++) {
                console->prompt = prompts.list.items[i];
                const struct pen cursor = footer_draw_prompt(console, screen);
                assert_int_equal(cursor.y, height - 1);
                assert_in_range(cursor.x, 0, width);
            }
            console->prompt.kind = NULL;
        }
    }
    assert_true(store_end(bench->store, &(struct error){0}));
    screen_free(console);
    free(prompts.list.items);
}

static void draw_queue_at_sizes(struct console *console, int turn)
{
    struct page *page = console_page(console);
    page->list.entries.count = (size_t)min_i64((int64_t)page->list.entries.count, MAX_ENTRIES);
    assert_true(page->list.entries.count > 0);
    store_begin_read(model_store(console->model));
    /* The demo's past has no text of its own. */
    queue_text(console, queue_of(console)->backlog.selected.items[0]->id);
    free(queue_of(console)->text);
    queue_of(console)->text =
        mem_text("disk 障害 95% full\n\n\033[2J on a second line of some length");
    for (int width = 1; width <= MAX_WIDTH; width++) {
        for (int height = 1; height <= MAX_HEIGHT; height++) {
            console->hotspots.list.count = 0;
            if (height <= LOW_SCREEN || (width + height) % QUEUE_TURNS == turn)
                page->view->draw(console, page, screen_of(width, height));
        }
    }
    assert_true(store_end(model_store(console->model), &(struct error){0}));
}

/* With text, in both groupings, and with the sample of an order. */
static void the_queue_is_drawn_in_each_of_its_forms(void **state)
{
    struct console *console = console_in_storm(*state);
    press(console, '4');
    int turn = 0;
    for (const char *key = "vbb"; *key; key++) {
        press(console, *key);
        draw_queue_at_sizes(console, turn++);
    }
    struct queue *queue = queue_of(console);
    queue_chosen_calls(console, &queue->plan.ids);
    assert_true(queue->plan.ids.list.count > ORDER_SAMPLE_SIZE);
    console->prompt.kind = queue->asked_by = &(struct prompt_kind){.label = ""};
    draw_queue_at_sizes(console, turn);
    screen_free(console);
}

static struct input random_input(struct random *random, struct area screen)
{
    static const char typed[] = "\n\n\n\033\033\177y10m /s%";
    size_t count = 0;
    while (bindings[count].label)
        count++;
    const struct binding *binding = &bindings[random_between(random, 0, (int64_t)count - 1)];
    const int other_key = binding->keys[random_between(random, 0, TAB_COUNT - 1)];
    const int key = other_key ? other_key : binding->keys[0];
    switch (random_between(random, 0, 11)) {
    case 0:
        return (struct input){INPUT_CLICK, .y = (int)random_between(random, 0, screen.height),
                              .x = (int)random_between(random, 0, screen.width)};
    case 1:
        return (struct input){INPUT_WHEEL, .lines = (int)random_between(random, -3, 3)};
    case 2:
        return (struct input){INPUT_PASTE, .pasted = L"2/s 障害 %n"};
    case 3:
    case 4:
    case 5:
        return (struct input){INPUT_KEY, .key = typed[random_between(random, 0, sizeof typed - 2)]};
    default:
        return (struct input){key == CONTROL_KEY('z') ? INPUT_NONE : INPUT_KEY, .key = key,
                              .followed = random_between(random, 0, 9) == 0};
    }
}

static void random_keys_at_random_sizes_do_no_harm_in_any_view(void **state)
{
    struct console *console = console_in_storm(*state);
    struct random random = {13};
    struct area screen = screen_of(80, 24);
    int prompted = 0;
    for (int i = 0; i < RANDOM_INPUTS; i++) {
        if (i % INPUTS_IN_A_ROW == 0) {
            console->prompt.kind = NULL;
            console_show(console, VIEW_OVERVIEW);
            console_show(console, (enum view_id)(i / INPUTS_IN_A_ROW % VIEW_COUNT));
        }
        if (i % 10 == 0)
            screen = screen_of((int)random_between(&random, 1, MAX_WIDTH),
                               (int)random_between(&random, 1, MAX_HEIGHT));
        screen.unicode = i % 7;
        draw_frame(console, screen);
        prompted += console->prompt.kind != NULL;
        screen_handle(console, random_input(&random, screen));
    }
    assert_in_range(prompted, 1, RANDOM_INPUTS - 1);
    screen_free(console);
}

static void expect_same_calls(const struct listed_calls *read, const struct listed_calls *whole)
{
    assert_int_equal(read->list.count, whole->list.count);
    for (size_t i = 0; i < whole->list.count; i++) {
        assert_int_equal(read->list.items[i].id, whole->list.items[i].id);
        assert_int_equal(read->list.items[i].ahead, whole->list.items[i].ahead);
    }
}

static void a_backlog_read_in_parts_is_whole_and_keeps_its_marks(void **state)
{
    struct console *console = console_in_storm(*state);
    struct store *store = model_store(console->model);
    struct backlog *whole = &queue_of(console)->backlog, backlog = {0};
    const int64_t calls = (int64_t)whole->waiting.list.count;
    store_begin_write(store, false);
    for (size_t i = 0; i < 3; i++)
        SQL_RUN(store, "INSERT INTO deaths (call_id, died_ms, cause) VALUES (?, 0, 'refused')",
                INT(whole->waiting.list.items[2 * i].id));
    console->snapshot.totals.calls[OUTCOME_DEAD] = 3;
    backlog_begin_reading(whole, &console->snapshot);
    backlog_read_part(console->model, whole, INT64_MAX);
    assert_int_equal(whole->dead.list.count, 3);

    for (int64_t part_calls = 1; part_calls <= calls + 1; part_calls++) {
        int64_t parts = 0;
        backlog_begin_reading(&backlog, &console->snapshot);
        for (; backlog_is_being_read(&backlog); parts++) {
            assert_int_equal(backlog.waiting.list.count,
                             backlog.is_read ? whole->waiting.list.count : 0);
            backlog_read_part(console->model, &backlog, part_calls);
        }
        assert_int_equal(parts, calls / part_calls + 1);
        expect_same_calls(&backlog.dead, &whole->dead);
        expect_same_calls(&backlog.waiting, &whole->waiting);
        assert_int_equal(backlog.waiting.list.items[1].marked, part_calls > 1);
        backlog.waiting.list.items[1].marked = true;
    }
    SQL_RUN(store, "DELETE FROM deaths WHERE died_ms = ?", INT(0));
    assert_true(store_end(store, &(struct error){0}));
    backlog_release(&backlog);
    screen_free(console);
}

int test_console(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_backlog_read_in_parts_is_whole_and_keeps_its_marks),
        cmocka_unit_test(random_keys_at_random_sizes_do_no_harm_in_any_view),
        cmocka_unit_test(every_view_and_prompt_is_drawn_at_every_size),
        cmocka_unit_test(the_queue_is_drawn_in_each_of_its_forms),
    };
    return cmocka_run_group_tests(tests, open_bench, close_bench);
}
