#include "model/nearest_senders.h"

#include "base/mem.h"
#include "store/traffic.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_NAMED = 3,
};

struct candidate {
    struct phrase name;
    int64_t edits;
};

struct search {
    const struct sender_filter *filter;
    bool matched;
    ARRAY(struct candidate) candidates;
};

/* The fewest edits that turn the filter's text into any part of `name`, in any case. */
static int64_t edits_to_part(const struct sender_filter *filter, const char *name)
{
    const size_t length = strlen(filter->text);
    int64_t edits[sizeof filter->text]; /* for each prefix of the text, to end at this letter */
    for (size_t i = 0; i <= length; i++)
        edits[i] = (int64_t)i;
    int64_t fewest = edits[length];
    for (; *name; name++) {
        int64_t diagonal = 0;
        for (size_t i = 1; i <= length; i++) {
            const bool differs =
                tolower((unsigned char)filter->text[i - 1]) != tolower((unsigned char)*name);
            const int64_t replacing = diagonal + differs;
            diagonal = edits[i];
            edits[i] = min_i64(replacing, min_i64(edits[i], edits[i - 1]) + 1);
        }
        fewest = min_i64(fewest, edits[length]);
    }
    return fewest;
}

static bool consider(void *context, const char *name)
{
    struct search *search = context;
    search->matched = sender_filter_matches(search->filter, name);
    *ARRAY_PUSH(&search->candidates) =
        (struct candidate){phrase_of("%s", name), edits_to_part(search->filter, name)};
    return !search->matched;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    return a->edits != b->edits ? (int)(a->edits - b->edits)
                                : strverscmp(a->name.text, b->name.text);
}

struct sentence nearest_senders(struct store *store, const struct sender_filter *filter)
{
    struct search search = {.filter = filter};
    traffic_each_sender(store, consider, &search);
    struct candidate *candidates = search.candidates.items;
    const size_t count = search.candidates.count;
    struct sentence words = {""};
    if (!search.matched) {
        words = sentence_of("no sender matches '%s'", filter->text);
        if (count)
            qsort(candidates, count, sizeof *candidates, compare_candidates);
        for (size_t i = 0; i < count && i < MAX_NAMED; i++)
            words = sentence_of("%s%s '%s'", words.text,
                                i ? "," : "; the nearest:", candidates[i].name.text);
    }
    free(candidates);
    return words;
}
