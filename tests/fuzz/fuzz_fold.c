/* Input: texts, each ended by a '$'. */
#include "fuzz.h"

#include "../unit/unfold.h"
#include "message/fold.h"

enum {
    MAX_ENTRY_BYTES = 300,
};

void fuzz(char *input, size_t size)
{
    (void)size;
    ARRAY(char *) texts = {0};
    *ARRAY_PUSH(&texts) = strsep(&input, "$");
    struct fold *fold = fold_new(texts.items[0]);
    for (char *text; (text = strsep(&input, "$"));)
        if (fold_add(fold, text, MAX_ENTRY_BYTES) == FOLD_ADDED)
            *ARRAY_PUSH(&texts) = text;
    char *entry = fold_text(fold);
    assert(unfolds_to(entry, texts.items, texts.count));
    assert(texts.count == 1 || strlen(entry) <= MAX_ENTRY_BYTES);
    free(entry);
    fold_free(fold);
    free(texts.items);
}
