#include "import/log_json.h"

enum {
    MAX_NAME_SIZE = 256,
};

struct json_gathering {
    struct log_entry *entry;
    bool has_lists;
    char name[MAX_NAME_SIZE];
};

bool log_json_starts(const char *text)
{
    return *text == '{' && text[1 + strspn(text + 1, " \t\r\n")] == '"';
}

json_t *log_json_parse(const char *text, size_t size, json_error_t *parse)
{
    json_t *object = json_loadb(text, size, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL, parse);
    /* Trace ids are written as unsigned numbers of 64 bits. */
    if (!object && json_error_code(parse) == json_error_numeric_overflow)
        object = json_loadb(
            text, size, JSON_DISABLE_EOF_CHECK | JSON_ALLOW_NUL | JSON_DECODE_INT_AS_REAL, parse);
    return object;
}

static bool is_list(const json_t *json)
{
    const json_t *first = json_array_get(json, 0);
    return json_is_object(first) || json_is_array(first);
}

static void add_scalar(struct json_gathering *gathering, const json_t *json)
{
    const struct field_name *name = field_names_get(&gathering->entry->names, gathering->name);
    struct phrase number;
    *number.text = '\0';
    if (json_is_integer(json))
        number = phrase_of("%" JSON_INTEGER_FORMAT, json_integer_value(json));
    else if (json_is_real(json))
        number = phrase_of("%.4f", json_real_value(json));
    else if (json_is_object(json))
        number = phrase_of("%" JSON_INTEGER_FORMAT ".%09" JSON_INTEGER_FORMAT,
                           json_integer_value(json_object_get(json, "seconds")),
                           json_integer_value(json_object_get(json, "nanos")));
    const char *text = json_is_string(json) ? json_string_value(json) : number.text;
    log_entry_add(gathering->entry, name, text, strlen(text));
}

/* The first `length` bytes of the name are this value's. */
static void gather(struct json_gathering *gathering, json_t *json, size_t length)
{
    /* Protocol buffers write times and durations as seconds and nanos. */
    const bool is_proto_time =
        json_object_size(json) <= 2 && json_is_integer(json_object_get(json, "nanos"));
    const char *key;
    json_t *inner;
    size_t index;
    if (is_list(json)) {
        gathering->has_lists = true;
    } else if (json_is_array(json)) {
        json_array_foreach (json, index, inner)
            if (!json_is_object(inner))
                gather(gathering, inner, length);
    } else if (json_is_object(json) && !is_proto_time) {
        gathering->name[length] = '.';
        const size_t start = length && length < MAX_NAME_SIZE - 1 ? length + 1 : length;
        json_object_foreach (json, key, inner) {
            text_copy(gathering->name + start, MAX_NAME_SIZE - start, key);
            gather(gathering, inner, start + strlen(gathering->name + start));
        }
    } else {
        add_scalar(gathering, json);
    }
}

bool log_json_gather(struct log_entry *entry, json_t *object)
{
    /* An item that is an array, as Loki's are, has its time first. */
    struct json_gathering gathering = {.entry = entry};
    if (json_is_array(object)) {
        TEXT_COPY(gathering.name, "time");
        gather(&gathering, json_array_get(object, 0), strlen(gathering.name));
        *gathering.name = '\0';
    }
    gather(&gathering, object, 0);
    return gathering.has_lists;
}

bool log_json_each_listed(json_t *document, bool (*visit)(void *context, json_t *item),
                          void *context)
{
    const char *key;
    json_t *inner;
    size_t index;
    if (is_list(document))
        json_array_foreach (document, index, inner)
            if (!visit(context, inner))
                return false;
    json_object_foreach (document, key, inner)
        if (!log_json_each_listed(inner, visit, context))
            return false;
    return true;
}
