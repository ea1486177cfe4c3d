#include "import/log_entry.h"

#include "import/log_source.h"

#include <stdlib.h>

enum {
    /* A line, and the lines inside it. Pages that are never reached take no memory. */
    TEXTS_CAPACITY = 4 * LOG_LONGEST_ENTRY,
};

struct log_entry *log_entry_new(const struct field_choices *choices)
{
    struct log_entry *entry = mem_zeroed(sizeof *entry);
    entry->names.choices = choices;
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

/* With the no-break space that spreadsheets leave. */
static void trim(const char **text, const char **end)
{
    for (const char *was = NULL, *ended = NULL; was != *text || ended != *end;) {
        was = *text, ended = *end;
        if (ended > was && (unsigned char)*was <= ' ')
            ++*text;
        else if (ended > was && (unsigned char)ended[-1] <= ' ')
            --*end;
        else if (ended - was >= 2 && memcmp(was, "\xC2\xA0", 2) == 0)
            *text += 2;
        else if (ended - was >= 2 && memcmp(ended - 2, "\xC2\xA0", 2) == 0)
            *end -= 2;
        else if (ended - was >= 2 && *was == '"' &&
                 memchr(was + 1, '"', (size_t)(ended - was - 1)) == ended - 1)
            ++*text, --*end;
    }
}

void log_entry_add(struct log_entry *entry, const struct field_name *name, const char *text,
                   size_t length)
{
    const char *end = text + length;
    trim(&text, &end);
    length = (size_t)(end - text);
    if (name->is_ignored || length == 0 || (length == 1 && *text == '-'))
        return;
    if (length >= TEXTS_CAPACITY - entry->texts_size) {
        entry->is_damaged = true;
        return;
    }
    char *copy = entry->texts + entry->texts_size;
    *(char *)mempcpy(copy, text, length) = '\0';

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
static int standing_of(const struct log_entry *entry, const struct log_value *value,
                       enum log_field field)
{
    const int rank = value->name->ranks[field];
    const int layer = rank >= RANK_GIVEN ? entry->layer + 1 : value->layer;
    return (layer * (UINT8_MAX + 1) + rank) * MAX_ENTRY_VALUES - (int)(value - entry->values);
}

const struct log_value *log_entry_next(const struct log_entry *entry, enum log_field field,
                                       const struct log_value *after)
{
    const int ceiling = after ? standing_of(entry, after, field) : INT32_MAX;
    const struct log_value *best = NULL;
    int best_standing = 0;
    for (const struct log_value *value = entry->values; value < entry->values + entry->count;
         value++) {
        const int standing = value->name->ranks[field] ? standing_of(entry, value, field) : 0;
        if (standing > best_standing && standing < ceiling) {
            best = value;
            best_standing = standing;
        }
    }
    return best;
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
