#include "console/keys.h"

#include "console/controls.h"
#include "console/navigation.h"
#include "console/orders.h"
#include "console/state/queue.h"
#include "console/state/replay.h"
#include "console/state/sender_list.h"
#include "console/ui/terminal.h"
#include "store/orders.h"

#include <curses.h>

#define CONTROLS "Controls"
#define QUEUE "Queue"
#define REPLAY "Replay"
#define VIEWS "Views"
#define GENERAL "General"
#define F FUNCTION_KEY

const char *const key_sections[] = {CONTROLS, QUEUE, VIEWS, REPLAY, GENERAL, NULL};

/* In the order of the footer. */
/* clang-format off */
const struct binding bindings[] = {
    {CONTROLS, "p", "pause", "pause the selected row",
     controls_ask, {'p'}, {CONTROL_PAUSE}, CAN_CONTROL, true},
    {CONTROLS, "t", "throttle", "throttle it to a rate",
     controls_ask, {'t'}, {CONTROL_THROTTLE}, CAN_CONTROL, true},
    {CONTROLS, "m", "merge", "merge its backlog",
     controls_ask, {'m'}, {CONTROL_MERGE}, CAN_CONTROL, true},
    {CONTROLS, "M", "mute", "mute it: discard new messages",
     controls_ask, {'M'}, {CONTROL_MUTE}, CAN_MUTE, true},
    {CONTROLS, "r", "resume", "resume it",
     controls_resume, {'r'}, {0}, CAN_RESUME, true},
    {CONTROLS, "P", NULL, "pause all, or lift that",
     controls_pause_all, {'P'}, {0}, 0, true},

    {QUEUE, "r", "retry", "retry marked or selected",
     orders_ask, {'r'}, {ORDER_RETRY}, ON_CALL, true},
    {QUEUE, "d", "drop", "drop them",
     orders_ask, {'d'}, {ORDER_DROP}, ON_CALL, true},
    {QUEUE, "D", NULL, "drop them, giving a reason",
     orders_ask_reason, {'D'}, {0}, ON_CALL, true},
    {QUEUE, "u", "promote", "promote them to urgent",
     orders_ask, {'u'}, {ORDER_PROMOTE}, ON_CALL, true},

    {VIEWS, "Esc", "back", "back; clear the filter",
     navigate_back, {ESCAPE_KEY}, {0}, CAN_GO_BACK, false},

    {REPLAY, "Space", "play", "play or stop",
     replay_play_or_stop, {' '}, {0}, IN_REPLAY, false},
    {REPLAY, "← →", "step", "step 1 s times the speed",
     replay_step, {F(KEY_LEFT), F(KEY_RIGHT)}, {-1, 1}, IN_REPLAY, false},
    {REPLAY, "< >", NULL, "step 60 times as far",
     replay_step, {'<', '>'}, {-60, 60}, IN_REPLAY, false},
    {REPLAY, "+ -", "speed", "faster, slower",
     replay_shift_speed, {'+', '=', '-'}, {1, 1, -1}, IN_REPLAY, false},
    {REPLAY, "g", "go to", "go to a time",
     replay_ask_time, {'g'}, {0}, IN_REPLAY, false},
    {REPLAY, "n N", "incident", "next, previous incident",
     replay_go_to_incident, {'n', 'N'}, {1, -1}, IN_REPLAY, false},
    {REPLAY, "L", "live", "back to live",
     replay_leave, {'L'}, {0}, IN_REPLAY | HAS_LIVE, false},

    {VIEWS, "Enter", "detail", "open the selected line",
     navigate_open, {ENTER_KEY}, {0}, CAN_OPEN, false},
    {VIEWS, "f", "senders", "from a row to its senders",
     sender_list_show_target, {'f'}, {0}, ON_PLACE, false},
    {QUEUE, "b", "group", "group by sender, text or not",
     queue_group_by_next, {'b'}, {0}, IN_QUEUE, false},
    {VIEWS, "z", "zoom", "chart 1m, 10m, 1h or 24h",
     navigate_zoom, {'z'}, {0}, CAN_ZOOM, false},
    {VIEWS, "/", "filter", "filter, and select the first",
     navigate_filter, {'/'}, {0}, CAN_FILTER, false},
    {QUEUE, "w", "calls", "from a row to its calls",
     queue_show_target, {'w'}, {0}, CAN_LIST_CALLS, false},
    {QUEUE, "v", "text", "show or hide text",
     queue_toggle_text, {'v'}, {0}, ON_CALL, false},
    {QUEUE, "x", NULL, "mark a call or a group",
     queue_mark, {'x'}, {0}, IN_QUEUE, false},
    {QUEUE, "X", NULL, "mark all listed, or unmark",
     queue_mark_all, {'X'}, {0}, IN_QUEUE, false},
    {VIEWS, "s", "sort", "sort by the next column",
     navigate_sort, {'s'}, {0}, CAN_SORT, false},
    {VIEWS, "1-8", NULL, "go to a view",
     navigate_to_tab, {'1', '2', '3', '4', '5', '6', '7', '8'}, {0, 1, 2, 3, 4, 5, 6, 7}, 0, false},
    {VIEWS, "Tab", NULL, "next view; Shift: previous",
     navigate_tabs, {'\t', F(KEY_BTAB)}, {1, -1}, 0, false},
    {VIEWS, "↑ ↓ k j", NULL, "move; or click, or the wheel",
     navigate_lines, {F(KEY_UP), F(KEY_DOWN), 'k', 'j'}, {-1, 1, -1, 1}, 0, false},
    {VIEWS, "PgUp PgDn", NULL, "move by a page",
     navigate_pages, {F(KEY_PPAGE), F(KEY_NPAGE)}, {-1, 1}, 0, false},
    {VIEWS, "Home End", NULL, "to the first or last line",
     console_select, {F(KEY_HOME), F(KEY_END)}, {0, NEVER}, 0, false},

    {REPLAY, "R", "replay", "enter replay",
     replay_enter, {'R'}, {0}, IN_LIVE, false},

    {GENERAL, "?", "help", "this help",
     navigate_help, {'?', F(KEY_F(1))}, {0}, 0, false},
    {GENERAL, "q", "quit", "quit; so does Ctrl-C",
     navigate_quit, {'q', CONTROL_KEY('c')}, {0}, 0, false},
    {GENERAL, "Ctrl-L", NULL, "redraw the screen",
     navigate_repaint, {CONTROL_KEY('l')}, {0}, 0, false},
    {GENERAL, "Ctrl-Z", NULL, "suspend",
     navigate_suspend, {CONTROL_KEY('z')}, {0}, 0, false},
    {NULL},
};
/* clang-format on */

/* TAB_COUNT if the key is none of the binding's. */
static size_t index_of(const struct binding *binding, int64_t key)
{
    size_t index = 0;
    while (index < TAB_COUNT && (!key || binding->keys[index] != key))
        index++;
    return index;
}

static bool fits_context(const struct console *console, const struct binding *binding)
{
    return (console_context(console) & binding->context) == binding->context;
}

const struct binding *keys_find(const struct console *console, int64_t key)
{
    for (const struct binding *binding = bindings; binding->label; binding++)
        if (index_of(binding, key) < TAB_COUNT && fits_context(console, binding))
            return binding;
    return NULL;
}

bool keys_is_usable(const struct console *console, const struct binding *binding)
{
    return fits_context(console, binding) &&
           !(binding->writes && (console->read_only || console->playback.on));
}

static void tell_why_not(struct console *console, int64_t key)
{
    static const struct {
        enum context needed;
        const char *words;
    } reasons[] = {
        {CAN_CONTROL, "acts on a space, a project or a sender. In Queue, b groups by sender"},
        {CAN_MUTE, "acts on a space, a project, a sender or like texts. In Queue, b groups them"},
        {CAN_RESUME, "resumes a space, a project or a sender, or retries a call in Queue"},
        {ON_PLACE, "goes from a space or a project to its senders. 8 lists them all"},
        {CAN_LIST_CALLS, "goes from a space, a project or a sender to its calls. 4 lists them all"},
        {ON_CALL, "acts on a call. Go to Queue with w or 4"},
        {IN_QUEUE, "works in Queue. Go there with w or 4"},
        {IN_REPLAY, "works in replay, which R enters"},
        {HAS_LIVE, "needs a gateway's own database, and this is a finished record"},
        {IN_LIVE, "enters replay, which is on already"},
        {CAN_GO_BACK, "has nothing to go back from. q quits"},
        {CAN_OPEN, "has nothing to open here"},
        {CAN_ZOOM, "zooms a chart, and this view has none"},
        {CAN_FILTER, "filters a list, and this view has no filter"},
        {CAN_SORT, "sorts spaces, projects and senders. This view has one order"},
    };
    const struct binding *binding = bindings;
    while (binding->label && index_of(binding, key) == TAB_COUNT)
        binding++;
    const unsigned missing = binding->context & ~console_context(console);
    if (console->open[console->depth] == VIEW_USAGE && (missing & (ON_ANY_ROW | ON_PLACE))) {
        console_notify(console, ROLE_WARNING,
                       "%s does not work in Usage. Go to Spaces with 2, or Projects with 3.",
                       binding->label);
        return;
    }
    for (size_t i = 0; i < COUNT_OF(reasons); i++) {
        if (missing & reasons[i].needed) {
            console_notify(console, ROLE_WARNING, "%s %s.", binding->label, reasons[i].words);
            return;
        }
    }
    console_notify(console, ROLE_WARNING, "That key has no use. ? lists the keys.");
}

void keys_press(struct console *console, int64_t key)
{
    const struct binding *binding = keys_find(console, key);
    if (!binding) {
        tell_why_not(console, key);
    } else if (keys_is_usable(console, binding)) {
        const bool was_open = console->prompt.kind;
        binding->act(console, binding->arguments[index_of(binding, key)]);
        if (!was_open)
            console->prompt.harmless = !binding->writes;
    } else if (console->playback.on) {
        console_notify(console, ROLE_WARNING, "Controls are off in replay.");
    } else {
        console_notify(console, ROLE_WARNING, "This console is read-only: %s.",
                       console->why_read_only.message);
    }
}
