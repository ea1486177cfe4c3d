#include "console/footer.h"

#include "console/keys.h"
#include "console/ui/terminal.h"
#include "console/ui/widgets.h"

#include <limits.h>
#include <stdlib.h>
#include <wctype.h>

static int hint_width(const struct binding *binding)
{
    return (int)(text_width(binding->label) + strlen(binding->hint)) + 3;
}

static void draw_hint(struct console *console, struct pen *pen, const struct binding *binding)
{
    struct pen hint = pen_take(pen, hint_width(binding));
    console_add_hotspot(console, hint, keys_press, binding->keys[0]);
    pen_text(&hint, ROLE_ACCENT, " %s", binding->label);
    pen_text(&hint, ROLE_PLAIN, " %s", binding->hint);
}

void footer_draw(struct console *console, struct area area)
{
    struct pen pen = area_line(area, 0);
    pen_fill(&pen, GROUND_BAND);
    /* The way to all other keys is always there. */
    const struct binding *help = keys_find(console, '?');
    struct pen end = pen_take_end(&pen, hint_width(help));
    draw_hint(console, &end, help);

    for (const struct binding *binding = bindings; binding->label; binding++)
        if (binding->hint && binding != help && keys_is_usable(console, binding) &&
            keys_find(console, binding->keys[0]) == binding &&
            hint_width(binding) <= pen_room(&pen) + 1)
            draw_hint(console, &pen, binding);
}

void footer_draw_notice(const struct console *console, struct area area)
{
    if (console->steady_ms < console->notice.until_ms)
        draw_banner(&area, console->notice.role, console->notice.words.message);
}

static bool continues_character(char byte)
{
    return (byte & 0xC0) == 0x80;
}

static void edit(struct prompt *prompt, int key)
{
    char *typed = prompt->typed;
    size_t length = strlen(typed);
    if (key == BACKSPACE_KEY) {
        while (length > 0 && continues_character(typed[--length]))
            continue;
    } else if (key == CONTROL_KEY('u')) {
        length = 0;
    } else if (key > 0 && iswprint((wint_t)key) && length + MB_LEN_MAX < sizeof prompt->typed) {
        length += (size_t)max_i64(wctomb(typed + length, key), 0);
    }
    typed[length] = '\0';
}

static void confirm(struct console *console)
{
    struct prompt *prompt = &console->prompt;
    const struct prompt_kind *kind = prompt->kind;
    if (!prompt->harmless && (prompt->in_burst || console->key_followed)) {
        prompt->in_burst = true;
        error_set(&prompt->complaint,
                  "Those keys came at once, as if pasted, so nothing was done. %s confirms.",
                  kind->yes_or_no ? "y" : "Enter");
    } else if (kind->accept(console, prompt, &prompt->complaint) && prompt->kind == kind) {
        prompt->kind = NULL; /* unless accepting it opened the next */
    }
}

bool footer_type(struct console *console, int key)
{
    struct prompt *prompt = &console->prompt;
    const struct prompt_kind *kind = prompt->kind;
    if (key == CONTROL_KEY('c') || key == CONTROL_KEY('z') || key == CONTROL_KEY('l'))
        return false;
    if (!prompt->in_burst)
        prompt->complaint.message[0] = '\0';
    if (kind->yes_or_no ? key == 'y' || key == 'Y' : key == ENTER_KEY) {
        confirm(console);
    } else if (key == ESCAPE_KEY || (kind->yes_or_no && !prompt->in_burst)) {
        prompt->kind = NULL;
        prompt->typed[0] = '\0';
    } else if (!kind->yes_or_no) {
        edit(prompt, key);
    }
    if (kind->eager && key != ENTER_KEY)
        kind->accept(console, prompt, &prompt->complaint);
    return true;
}

void footer_paste(struct console *console, const wchar_t *text)
{
    for (; console->prompt.kind && !console->prompt.kind->yes_or_no && *text; text++)
        footer_type(console, (int)*text);
}

/* The end of the text, where the typing is, if not all of it fits. */
static const char *visible_end(const char *text, int room)
{
    while (*text && (continues_character(*text) || (int)text_width(text) >= room))
        text++;
    return text;
}

static void draw_preview_and_advice(struct console *console, struct area *screen)
{
    const struct prompt *prompt = &console->prompt;
    if (prompt->kind->preview) {
        struct error words;
        const bool would_work = prompt->kind->preview(console, prompt, &words);
        draw_banner(screen, would_work ? ROLE_CONTROL : ROLE_WARNING, words.message);
    }
    if (prompt->kind->advise)
        draw_banner(screen, ROLE_PLAIN, prompt->kind->advise(console, prompt).text);
}

struct pen footer_draw_prompt(struct console *console, struct area screen)
{
    const struct prompt *prompt = &console->prompt;
    struct pen input = area_line(area_take_bottom(&screen, 1), 0);
    pen_fill(&input, GROUND_PLAIN);
    pen_text(&input, ROLE_ACCENT, " %s ", prompt->kind->label);
    pen_text(&input, ROLE_STRONG, "%s", visible_end(prompt->typed, pen_room(&input)));

    if (prompt->complaint.message[0])
        draw_banner(&screen, ROLE_BAD, prompt->complaint.message);
    else
        draw_preview_and_advice(console, &screen);
    draw_banner(&screen, ROLE_STRONG, prompt->question);
    return input;
}
