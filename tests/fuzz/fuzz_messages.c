/* Input: "TARGET\nHEADER\nBODY\nBODY…". */
#include "fuzz.h"

#include "base/mem.h"
#include "message/merge.h"

#include <jansson.h>

static const struct message_size limits = {400, 4, 1300};

static void check_merged(const struct request *merged, const struct merge_traits *first,
                         const struct call_facts *facts)
{
    struct message *message = message_parse(merged->body, merged->body_size);
    assert(message && message_check(message, merged->body, merged->body_size, &(struct error){""}));
    const struct merge_traits traits = merge_traits_of(facts, merged, message);
    assert(traits.kind == MERGE_MESSAGE && traits.credential == first->credential);
    assert(traits.size.cards <= limits.cards && traits.size.body_bytes <= limits.body_bytes);
    /* The size counts a closing fence if one is missing. */
    const size_t text_bytes = json_string_length(json_object_get(message_json(message), "text"));
    assert((size_t)traits.size.text_bytes == text_bytes &&
           traits.size.text_bytes <= limits.text_bytes);
    const char *text = json_string_value(json_object_get(message_json(message), "text"));
    char *first_line = mem_copy(text, strcspn(text, "\n"));
    assert(!strchr(first_line, '`') && !strstr(first_line, "<users/") && !strstr(first_line, "]("));
    free(first_line);
    message_free(message);
}

void fuzz(char *input, size_t size)
{
    (void)size;
    const struct call_facts facts = {.method = "spaces.messages.create"};
    const char *target = strsep(&input, "\n"), *header = strsep(&input, "\n");
    struct merger *merger = merger_new(&limits);
    struct merge_traits first = {0};
    int members = 0;
    for (const char *body; (body = strsep(&input, "\n"));) {
        struct request *request = request_new("POST", target, header, body, strlen(body));
        struct message *message = message_parse(body, strlen(body));
        message_check(message, body, strlen(body), &(struct error){""});
        if (message)
            free(message_preview(message));
        const struct merge_traits traits = merge_traits_of(&facts, request, message);
        if (traits.kind == MERGE_MESSAGE && merger_add(merger, request, 0)) {
            if (!members++)
                first = traits;
            assert(traits.group == first.group);
        }
        message_free(message);
        free(request);
    }
    if (members > 1) {
        struct request *merged = merger_request(merger);
        check_merged(merged, &first, &facts);
        free(merged);
    }
    merger_free(merger);
}
