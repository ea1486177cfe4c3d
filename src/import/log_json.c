/* JSON objects, one after another or in an array: flat ones, or Cloud Logging's entries. */
#include "base/mem.h"
#include "import/log_format.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

#define BLANKS " \t\r\n"

struct json_entry {
    struct log_entry entry;
    struct phrase numbers[FIELD_COUNT];
};

static bool starts_at(const char *line)
{
    line += strspn(line, BLANKS);
    if (*line == '[')
        line += 1 + strspn(line + 1, BLANKS);
    else if (!*line)
        return false;
    return *line == '{' || *line == ']' || !*line;
}

/* The first value found for a field stays. */
static void gather(struct json_entry *gathered, json_t *object)
{
    const char *key;
    const json_t *value;
    json_object_foreach (object, key, value) {
        const enum log_field field = log_field_named(key);
        if (field == FIELD_NONE || gathered->entry.fields[field])
            continue;
        struct phrase *number = &gathered->numbers[field];
        if (json_is_integer(value))
            *number = phrase_of("%" JSON_INTEGER_FORMAT, json_integer_value(value));
        else if (json_is_real(value))
            *number = phrase_of("%.4f", json_real_value(value));
        const char *text = json_is_string(value) ? json_string_value(value) : number->text;
        text += strspn(text, BLANKS);
        gathered->entry.fields[field] = *text ? text : NULL;
    }
}

static bool take_object(struct log_reading *reading, json_t *object, struct error *error)
{
    /* One page of Cloud Logging's entries.list. */
    const json_t *page = json_object_get(object, "entries");
    for (size_t i = 0; i < json_array_size(page); i++)
        if (!take_object(reading, json_array_get(page, i), error))
            return false;
    if (json_is_array(page))
        return true;

    struct json_entry gathered = {0};
    gather(&gathered, json_object_get(object, "httpRequest"));
    gather(&gathered, object);
    gather(&gathered, json_object_get(object, "jsonPayload"));
    return log_take(reading, &gathered.entry, error);
}

static bool report_damage(const struct log_reading *reading, int lines_on, struct error *error)
{
    /* jansson's own words would quote the text, which may hold a token. */
    return FAIL(error,
                "line %" PRId64 ": the JSON array is damaged or cut short here, or has an entry "
                "over 1MiB; export it again",
                log_source_line_number(reading->source) + lines_on);
}

/* A bad line among lines is passed over, but in an array there is no telling what was lost. */
static bool read_objects(struct log_reading *reading, struct error *error)
{
    bool in_array = false, going = true;
    size_t size;
    for (const char *next; going && (next = log_source_peek(reading->source, &size), size);) {
        const size_t between = strspn(next, BLANKS ",");
        const bool opens =
            !in_array && *next == '[' && strchr("{]", next[1 + strspn(next + 1, BLANKS)]);
        json_error_t parse = {.line = 1};
        json_t *object = NULL;
        if (between) {
            log_source_skip(reading->source, between);
        } else if (opens || (in_array && *next == ']')) {
            in_array = opens;
            log_source_skip(reading->source, 1);
        } else if (*next == '{' &&
                   (object =
                        json_loadb(next, size, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, &parse))) {
            going = take_object(reading, object, error);
            json_decref(object);
            log_source_skip(reading->source, (size_t)parse.position);
        } else if (in_array) {
            return report_damage(reading, parse.line - 1, error);
        } else {
            log_skip_line(reading);
        }
    }
    return going && (!in_array || report_damage(reading, 0, error));
}

const struct log_format log_format_json = {"JSON", starts_at, read_objects};
