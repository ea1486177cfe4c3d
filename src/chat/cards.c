#include "chat/cards.h"

#include "base/text.h"

#include <string.h>

#define SCHEME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+.-"

/* "grafana:3000/d/a" has only a host and a port. */
static bool has_scheme(const char *url)
{
    const size_t size = url ? strspn(url, SCHEME_CHARACTERS) : 0;
    return size &&
           (text_after(url + size, "://") || text_after(url, "mailto:") || text_after(url, "tel:"));
}

static void add_field(struct cards_summary *summary, const char *key, const json_t *value)
{
    /* Google takes a lone object for a list of one. */
    if (strcmp(key, "widgets") == 0 || strcmp(key, "footerWidgets") == 0 ||
        strcmp(key, "footer_widgets") == 0)
        summary->widgets += json_is_object(value) ? 1 : json_array_size(value);
    if ((strcmp(key, "openLink") == 0 || strcmp(key, "open_link") == 0) && json_is_object(value))
        summary->has_schemeless_link |=
            !has_scheme(json_string_value(json_object_get(value, "url")));
}

/* The parser limits the depth. */
static void add_value(struct cards_summary *summary, json_t *value)
{
    size_t index;
    const char *key;
    json_t *inner;
    json_array_foreach (value, index, inner)
        add_value(summary, inner);
    json_object_foreach (value, key, inner) {
        add_field(summary, key, inner);
        add_value(summary, inner);
    }
}

struct cards_summary cards_summarize(json_t *cards)
{
    struct cards_summary summary = {0};
    add_value(&summary, cards);
    return summary;
}
