#include "gateway/notify/quotes.h"

#include "base/mem.h"
#include "base/units.h"
#include "gateway/notify/plain_text.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_TEXT_BYTES = 3000,
    CUT_STEP_BYTES = 20,
};

static size_t count_in(const struct quotes *quotes, const struct target *target)
{
    size_t count = 0;
    for (size_t i = 0; i < quotes->count; i++)
        count += target_equals(&quotes->items[i].target, target);
    return count;
}

/* Takes out the latest page of the space that has most, if that is two more than `target` has. */
static bool make_room(struct quotes *quotes, const struct target *target)
{
    size_t most = count_in(quotes, target) + 1;
    struct page_quote *latest = NULL, *end = quotes->items + quotes->count;
    for (size_t i = quotes->count; most < MAX_QUOTES && i-- > 0;) {
        const size_t count = count_in(quotes, &quotes->items[i].target);
        if (count > most) {
            most = count;
            latest = &quotes->items[i];
        }
    }
    if (!latest)
        return false;
    free(latest->text);
    memmove(latest, latest + 1, (size_t)(end - latest - 1) * sizeof *latest);
    quotes->count--;
    return true;
}

void quotes_add(struct quotes *quotes, const struct target *target, int64_t call_id)
{
    for (size_t i = 0; i < quotes->count; i++)
        if (quotes->items[i].call_id == call_id)
            return;
    quotes->left_out += quotes->count == MAX_QUOTES;
    if (quotes->count < MAX_QUOTES || make_room(quotes, target))
        quotes->items[quotes->count++] = (struct page_quote){*target, call_id, NULL};
}

void quotes_read(struct quotes *quotes, page_reader *read, void *context)
{
    for (size_t i = 0; i < quotes->count; i++) {
        struct page_quote *page = &quotes->items[i];
        char *text = page->text ? NULL : read(context, page->call_id);
        if (text)
            page->text = plain_text_line(text);
        free(text);
    }
}

static char *lines_of(const struct quotes *quotes, size_t max_text_bytes)
{
    char *lines;
    size_t size;
    FILE *stream = mem_checked(open_memstream(&lines, &size));
    for (size_t i = 0; i < quotes->count; i++) {
        const struct page_quote *page = &quotes->items[i];
        const char *text = !page->text   ? "(its text cannot be read now)"
                           : *page->text ? page->text
                                         : "(no text)";
        const size_t length = text_cut(text, max_text_bytes);
        fprintf(stream, "\nUrgent call %" PRId64 " to %s: %.*s%s", page->call_id, page->target.name,
                (int)length, text, text[length] ? "…" : "");
    }
    if (quotes->left_out)
        fprintf(stream, "\nNot quoted: %s. See `chatquota queue list --text`.",
                count_of(quotes->left_out, "more urgent call").text);
    fclose(stream);
    return mem_checked(lines);
}

void quotes_write(const struct quotes *quotes, size_t max_bytes, FILE *notice)
{
    size_t max_text_bytes = MAX_TEXT_BYTES;
    char *lines = lines_of(quotes, max_text_bytes);
    while (strlen(lines) > max_bytes && max_text_bytes) {
        free(lines);
        lines = lines_of(quotes, max_text_bytes -= CUT_STEP_BYTES);
    }
    fwrite(lines, 1, text_cut(lines, max_bytes), notice);
    free(lines);
}

void quotes_clear(struct quotes *quotes)
{
    for (size_t i = 0; i < quotes->count; i++)
        free(quotes->items[i].text);
    *quotes = (struct quotes){0};
}
