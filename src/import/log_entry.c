#include "import/log_entry.h"

#include "import/log_source.h"

#include <math.h>
#include <stdlib.h>

enum {
    /* A line, and the lines inside it. Pages that are never reached take no memory. */
    TEXTS_CAPACITY = 4 * LOG_LONGEST_ENTRY,
};

struct log_entry *log_entry_new(const struct field_choices *choices, struct log_times *times)
{
    struct log_entry *entry = mem_zeroed(sizeof *entry);
    entry->names.choices = choices;
    entry->times = times;
    entry->texts = mem_zeroed(TEXTS_CAPACITY);
    return entry;
}

void log_entry_free(struct log_entry *entry)
{
    field_names_release(&entry->names);
    free(entry->texts);
    free(entry);
}

void log_entry_clear(struct log_entry *entry)
{
    entry->count = entry->texts_size = 0;
    entry->layer = 0;
    entry->is_damaged = false;
}

static bool is_a_field(const struct field_name *name)
{
    static const uint8_t no_ranks[FIELD_COUNT];
    return memcmp(name->ranks, no_ranks, sizeof no_ranks) != 0;
}

void log_tidy(char *text)
{
    char *to = text = strpbrk(text, "\033\xC2");
    while (text && *text) {
        const size_t code = text_after(text, "\033[") ? 2 + strspn(text + 2, "0123456789;") : 0;
        if (code && text[code] == 'm') {
            text += code + 1;
        } else if (text_after(text, "\u00A0")) {
            *to++ = ' ';
            text += strlen("\u00A0");
        } else {
            *to++ = *text++;
        }
    }
    if (to)
        *to = '\0';
}

/* Takes off blanks, and the second pair of quotes that some exports add. */
static char *trim(char *text)
{
    char *end = strchr(text, '\0');
    while (end > text && (unsigned char)end[-1] <= ' ')
        *--end = '\0';
    while (*text && (unsigned char)*text <= ' ')
        text++;
    if (*text != '"' || strchr(text + 1, '"') != end - 1)
        return text;
    end[-1] = '\0';
    return trim(text + 1);
}

void log_entry_add(struct log_entry *entry, const struct field_name *name, const char *text,
                   size_t length)
{
    if (name->is_ignored)
        return;
    if (length >= TEXTS_CAPACITY - entry->texts_size) {
        entry->is_damaged = true;
        return;
    }
    char *copy = entry->texts + entry->texts_size;
    *(char *)mempcpy(copy, text, length) = '\0';
    log_tidy(copy);
    copy = trim(copy);
    if (!copy[*copy == '-'])
        return;

    /* Half of the room is kept for values that matter. */
    if (entry->count >= MAX_ENTRY_VALUES / 2 && !is_a_field(name) && !log_mentions_chat(copy))
        return;
    if (entry->count == MAX_ENTRY_VALUES) {
        entry->is_damaged |= log_mentions_chat(copy);
        return;
    }
    entry->texts_size += length + 1;
    entry->values[entry->count++] = (struct log_value){name, copy, entry->layer};
}

/* No two values of an entry have the same. */
static int merit_of(const struct log_entry *entry, const struct log_value *value,
                    enum log_field field)
{
    const int rank = value->name->ranks[field];
    const int layer = rank >= RANK_GIVEN ? entry->layer + 1 : value->layer;
    return (layer * (UINT8_MAX + 1) + rank) * MAX_ENTRY_VALUES - (int)(value - entry->values);
}

const struct log_value *log_entry_next(const struct log_entry *entry, enum log_field field,
                                       const struct log_value *after)
{
    const int ceiling = after ? merit_of(entry, after, field) : INT32_MAX;
    const struct log_value *best = NULL;
    int best_merit = 0;
    for (const struct log_value *value = entry->values; value < entry->values + entry->count;
         value++) {
        const int merit = value->name->ranks[field] ? merit_of(entry, value, field) : 0;
        if (merit > best_merit && merit < ceiling) {
            best = value;
            best_merit = merit;
        }
    }
    return best;
}

void log_value_forget(struct log_value *value)
{
    static const struct field_name of_other_request = {.text = "NAME"};
    value->name = &of_other_request;
}

int log_status_of(const char *text)
{
    if (text_after(text, "HTTP"))
        text = strchrnul(text, ' ');
    char *end;
    double number = (double)strtol(text, &end, 10);
    if (*end == '.')
        number = strtod(text, &end);
    const bool is_whole = end > text && strchr(" ,:", *end) && number == floor(number);
    return is_whole && (number == 0 || (number >= 100 && number <= 599)) ? (int)number : -1;
}

bool log_mentions_chat(const char *text)
{
    static const char *const spellings[] = {"/spaces", "\\/spaces", "%2Fspaces"};
    static const char other_api[] = ".googleapis.com/";
    if (strstr(text, "chat.googleapis."))
        return true;
    for (const char *version = text; (version = strstr(version, "v1")); version++)
        for (size_t i = 0; i < COUNT_OF(spellings); i++)
            if (text_after(version + strlen("v1"), spellings[i]))
                return (size_t)(version - text) < strlen(other_api) ||
                       !text_after(version - strlen(other_api), other_api);
    return false;
}

bool log_entry_mentions_chat(const struct log_entry *entry)
{
    for (size_t i = 0; i < entry->count; i++)
        if (log_mentions_chat(entry->values[i].text))
            return true;
    return false;
}

struct phrase log_quotable(const char *text)
{
    return strpbrk(text, "?=&%") ? phrase_of("...") : phrase_of("%.40s", text);
}
