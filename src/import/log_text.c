#include "import/log_text.h"

#include "import/log_json.h"
#include "import/log_reply.h"
#include "import/log_request.h"
#include "import/log_time.h"

#include <ctype.h>
#include <stdlib.h>

#define BLANKS " \t\r\n|"
#define OPENERS "\"'[(<{"
#define CLOSERS "\"'])>},;:.\\"

enum {
    MAX_LAYERS = 4,
    MAX_KEY_SIZE = 64,
};

static const struct field_name bracketed_time = FOUND(FIELD_TIME, RANK_PLACE, "the brackets"),
                               plain_time = FOUND(FIELD_TIME, RANK_ENDING * 4, "the line"),
                               doubtful_time = FOUND(FIELD_TIME, RANK_GUESS, "the line"),
                               request = FOUND(FIELD_URL, RANK_PLACE, "the request"),
                               plain_url = FOUND(FIELD_URL, RANK_NAMED, "the line"),
                               plain_verb = FOUND(FIELD_METHOD, RANK_GUESS, "the line"),
                               other_text = {.text = "the line", .is_place = true};

/* A quote inside is written \" or \x22. */
static const char *closing_quote(const char *opening)
{
    const char *cursor = opening + 1;
    while (*cursor && *cursor != *opening)
        cursor += cursor[0] == '\\' && cursor[1] ? 2 : 1;
    return cursor;
}

static void add_quoted(struct text_line *line, const struct field_name *name, const char *text,
                       const char *end)
{
    char *plain = mem_copy(text, (size_t)(end - text)), *to = plain;
    for (; text < end; text++)
        if (!(text[0] == '\\' && text[1] == '"'))
            *to++ = *text;
    log_entry_add(line->entry, name, plain, (size_t)(to - plain));
    free(plain);
}

/* Each of these three gives what follows the thing that it took, or NULL if that is not there. */
static const char *take_json(struct text_line *line, const char *text)
{
    json_error_t parse;
    json_t *object = log_json_parse(text, strlen(text), &parse);
    if (!object) {
        line->entry->is_damaged |= log_mentions_chat(text);
        return strchr(text, '\0');
    }
    log_json_gather(line->entry, object);
    json_decref(object);
    line->has_json = true;
    return text + parse.position;
}

static const char *take_time(struct text_line *line, const char *text, char opener, bool is_first)
{
    /* Elsewhere a long number is more likely an id than an epoch. */
    const size_t digits = strspn(text, DIGITS);
    const bool may_start =
        digits ? is_first || (digits <= 8 && digits != 3 && memchr(text, ':', strnlen(text, 24)))
               : isupper((unsigned char)text[0]) && islower((unsigned char)text[1]);
    struct written_time time;
    const char *end = may_start || line->entry->times->format
                          ? log_time_scan(line->entry->times, text, &time)
                          : NULL;
    if (!end && opener == '[' && digits == 2 && text[digits] == '/')
        end = strchr(text, ']'); /* so that the warning can quote it */
    if (!end || !strchr(BLANKS CLOSERS, *end))
        return NULL;
    line->has_bracketed_time |= opener == '[';
    log_entry_add(line->entry,
                  opener == '['       ? &bracketed_time
                  : time.year_assumed ? &doubtful_time
                                      : &plain_time,
                  text, (size_t)(end - text));
    return end;
}

/* key=value is taken whole. Of `key: value` the words stay, since prose has colons too. */
static const char *take_pair(struct text_line *line, const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || (text[length] && strchr("_.@-", text[length])))
        length++;
    const char *mark = text + length + (text[length] == '\'' || text[length] == '"');
    const bool is_prose = *mark == ':' && mark[1] != '/';
    if ((*mark != '=' && !is_prose) || length == 0 || length >= MAX_KEY_SIZE ||
        isdigit((unsigned char)*text))
        return NULL;
    char key[MAX_KEY_SIZE];
    text_copy(key, length + 1, text);
    const struct field_name *name = field_names_get(&line->entry->names, key);
    const bool is_source_line = strchr(key, '.') && isdigit((unsigned char)mark[1]) &&
                                !name->ranks[FIELD_STATUS]; /* notify.py:403 */
    if (is_prose && (name->ranks[FIELD_MESSAGE] || is_source_line))
        return NULL;

    const char *value = mark + 1 + (is_prose ? strspn(mark + 1, " ") : 0), *end;
    if (log_json_starts(value))
        return value;
    if (*value == '"' || *value == '\'') {
        end = closing_quote(value);
        add_quoted(line, name, value + 1, end);
        return is_prose ? NULL : end + (*end != '\0');
    }
    const bool is_time = name->ranks[FIELD_TIME] || name->ranks[FIELD_DATE];
    end = is_time ? log_time_scan(line->entry->times, value, &(struct written_time){0}) : NULL;
    end = end ? end : value + strcspn(value, BLANKS);
    /* "latency=80 ms" */
    const size_t next =
        *end == ' ' && name->ranks[FIELD_LATENCY] ? strcspn(end + 1, BLANKS CLOSERS) : 0;
    if (is_unit(end + 1, next))
        end += 1 + next;
    length = (size_t)(end - value);
    while (length && strchr(CLOSERS, value[length - 1]))
        length--;
    log_entry_add(line->entry, name, value, length);
    return is_prose ? NULL : end;
}

static void split_line(struct text_line *line, const char *text)
{
    const char *cursor = text + strspn(text, BLANKS);
    for (bool is_first = true; *cursor; is_first = false, cursor += strspn(cursor, BLANKS)) {
        char opener = 0;
        while (*cursor && strchr(OPENERS, *cursor) && !log_json_starts(cursor))
            opener = *cursor++;
        const char *end = log_json_starts(cursor) ? take_json(line, cursor) : NULL;
        end = end ? end : take_time(line, cursor, opener, is_first);
        end = end ? end : take_pair(line, cursor);
        if (!end) {
            end = cursor + strcspn(cursor, BLANKS);
            struct word word = {cursor, (size_t)(end - cursor), opener};
            while (word.length && strchr(CLOSERS, cursor[word.length - 1]))
                word.length--;
            if (line->count == MAX_WORDS)
                line->entry->is_damaged |= word_has(&word, "v1/spaces");
            else if (word.length)
                line->words[line->count++] = word;
        }
        cursor = end;
    }
}

static bool has_chat_path(const struct word *word)
{
    return word_has(word, "v1/spaces") || word_has(word, "chat.googleapis.com/");
}

/* A method and its target, or else the first Chat URL and a method from anywhere. */
static void find_request(struct text_line *line)
{
    const struct word *words = line->words, *verb = NULL;
    size_t chat = NO_WORD;
    for (size_t i = 0; i < line->count; i++) {
        const char *after = words[i].text + words[i].length;
        const bool is_followed = i + 1 < line->count && *after == ' ' &&
                                 after + strspn(after, " \"'") == words[i + 1].text;
        const struct word *next = is_followed ? &words[i + 1] : NULL;
        const bool is_verb = line->url == NO_WORD && log_http_verb(words[i].text, words[i].length);
        if (is_verb && next &&
            (*next->text == '/' || word_has(next, "://") || has_chat_path(next))) {
            log_entry_add(line->entry, &request, words[i].text,
                          (size_t)(next->text + next->length - words[i].text));
            line->url = ++i;
        } else if (is_verb && !verb && isupper((unsigned char)words[i].text[1])) {
            verb = &words[i];
        } else if (chat == NO_WORD && has_chat_path(&words[i])) {
            chat = i;
        } else if (word_has(&words[i], "chat.googleapis.")) {
            add_word(line, &other_text, &words[i]);
        }
    }
    if (verb && line->url == NO_WORD)
        add_word(line, &plain_verb, verb);
    /* An access log has the referrer after the protocol, the status and the size. */
    const bool is_referrer = chat == line->url + 4 && chat != NO_WORD && words[chat].opener == '"';
    if (chat != NO_WORD && !is_referrer)
        add_word(line, line->url == NO_WORD ? &plain_url : &other_text, &words[chat]);
    line->url = line->url == NO_WORD ? chat : line->url;
}

static enum line_layout gather(struct log_entry *entry, const char *text)
{
    struct text_line line;
    line.entry = entry;
    line.count = 0;
    line.url = NO_WORD;
    line.has_bracketed_time = line.has_json = false;
    split_line(&line, text);
    find_request(&line);
    log_reply_find(&line);
    if (line.url == NO_WORD)
        return line.has_json ? LINE_JSON : LINE_TEXT;
    return line.has_bracketed_time && line.url > 0 && line.words[line.url - 1].opener == '"'
               ? LINE_ACCESS_LOG
               : LINE_TEXT;
}

/* Most lines of a proxy's log are of other things, and this passes over them quickly. */
static bool may_tell_of_chat(const struct log_entry *entry, const char *text)
{
    static const char *const signs[] = {"pace", "chat.googleapis."};
    static const char *const in_v1[] = {"/customEmojis", "/media/", "/sections", "/availability"};
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strstr(text, signs[i]))
            return true;
    const char *version = strstr(text, "v1/");
    for (size_t i = 0; version && i < COUNT_OF(in_v1); i++)
        if (strstr(version, in_v1[i]))
            return true;
    return entry->names.choices->list.count > 0;
}

enum line_layout log_text_gather(struct log_entry *entry, const char *line)
{
    return may_tell_of_chat(entry, line) ? gather(entry, line) : LINE_TEXT;
}

bool log_text_unwrap(struct log_entry *entry, bool messages)
{
    const size_t count = entry->count;
    const int layer = entry->layer++;
    for (size_t i = 0; i < count && layer < MAX_LAYERS; i++) {
        const struct log_value *value = &entry->values[i];
        if (value->layer < layer || value->name->ranks[FIELD_URL])
            continue;
        if (value->name->ranks[FIELD_MESSAGE] ? messages || may_tell_of_chat(entry, value->text)
                                              : log_mentions_chat(value->text))
            gather(entry, value->text);
    }
    return entry->count > count;
}
