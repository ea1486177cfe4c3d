#include "import/log_text.h"

#include "base/timestamp.h"
#include "import/log_json.h"
#include "import/log_request.h"

#include <ctype.h>
#include <stdlib.h>
#include <strings.h>

#define DIGITS "0123456789"
#define BLANKS " \t\r\n|"
#define OPENERS "\"'[(<{"
#define CLOSERS "\"'])>},;:.\\"

enum {
    MAX_WORDS = 256,
    MAX_LAYERS = 4,
    MAX_KEY_SIZE = 64,
    NO_WORD = MAX_WORDS,
};

#define FOUND(field, rank, words)                                                                  \
    {                                                                                              \
        .text = (words), .ranks = { [field] = (rank) }                                             \
    }

static const struct field_name bracketed_time = FOUND(FIELD_TIME, RANK_PLACE, "the brackets"),
                               plain_time = FOUND(FIELD_TIME, RANK_ENDING * 4, "the line"),
                               doubtful_time = FOUND(FIELD_TIME, RANK_GUESS, "the line"),
                               request = FOUND(FIELD_URL, RANK_PLACE, "the request"),
                               plain_url = FOUND(FIELD_URL, RANK_NAMED, "the line"),
                               plain_verb = FOUND(FIELD_METHOD, RANK_GUESS, "the line"),
                               placed_status = FOUND(FIELD_STATUS, RANK_PLACE, "its usual place"),
                               plain_status =
                                   FOUND(FIELD_STATUS, RANK_GUESS, "the only number like one"),
                               plain_latency =
                                   FOUND(FIELD_LATENCY, RANK_GUESS, "the number with a unit"),
                               nginx_latency = {"the first number like 0.080",
                                                {[FIELD_LATENCY] = RANK_GUESS},
                                                .unit_ms = 1000},
                               proxy_latency = {"the proxy's timer",
                                                {[FIELD_LATENCY] = RANK_GUESS},
                                                .unit_ms = 1},
                               other_text = {.text = "the line"};

/* Without the quotes, brackets and punctuation around it. */
struct word {
    const char *text;
    size_t length;
    char opener; /* the last of them before it, or 0 */
};

struct text_line {
    struct log_entry *entry;
    struct word words[MAX_WORDS]; /* those that are no time, pair or JSON */
    size_t count;
    size_t url; /* which word */
    bool has_bracketed_time, has_json;
};

static bool word_is(const struct word *word, const char *text)
{
    return word->length == strlen(text) && strncasecmp(word->text, text, word->length) == 0;
}

static inline bool word_has(const struct word *word, const char *text)
{
    return word->length >= strlen(text) && memmem(word->text, word->length, text, strlen(text));
}

static bool is_integer(const struct word *word)
{
    return isdigit((unsigned char)*word->text) && strspn(word->text, DIGITS) == word->length;
}

static bool is_unit(const char *text, size_t length)
{
    char unit[sizeof "milliseconds"];
    if (length == 0 || length >= sizeof unit || !islower((unsigned char)text[length - 1]))
        return false;
    text_copy(unit, length + 1, text);
    return log_unit_ms(unit) > 0;
}

static void add_word(struct text_line *line, const struct field_name *name, const struct word *word)
{
    log_entry_add(line->entry, name, word->text, word->length);
}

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
    const char *end = may_start ? timestamp_scan(line->entry->times, text, &time) : NULL;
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
    if (is_prose && name->ranks[FIELD_MESSAGE])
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
    end = is_time ? timestamp_scan(line->entry->times, value, &(struct written_time){0}) : NULL;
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

/* HAProxy's timers: "0/0/1/79/80". Gives the last, which is the total. */
static const char *last_timer(const struct word *word)
{
    size_t slashes = 0;
    const size_t length = strspn(word->text, DIGITS "/+-");
    for (size_t i = 0; i < length; i++)
        slashes += word->text[i] == '/';
    return length == word->length && slashes == 4
               ? (const char *)memrchr(word->text, '/', length) + 1
               : NULL;
}

static bool has_unit_after(const struct text_line *line, size_t index)
{
    const struct word *next = &line->words[index + 1];
    return index + 1 < line->count && is_unit(next->text, next->length);
}

static bool announces_status(const struct text_line *line, size_t index)
{
    static const char *const leads[] = {"status", "code", "HTTP", "returned", "HttpError"};
    const struct word *word = &line->words[index];
    for (size_t i = 0; i < COUNT_OF(leads); i++)
        if (word_is(word, leads[i]))
            return true;
    return text_after(word->text, "HTTP/") || last_timer(word);
}

static bool is_usual_status(const struct word *word)
{
    static const char usual[] = "200 201 202 204 301 302 304 307 308 400 401 403 404 405 408 409 "
                                "412 413 415 422 429 499 500 501 502 503 504";
    return memmem(usual, sizeof usual, word->text, word->length) != NULL;
}

/* Gives its word. A bare number counts only if the line has no other that could be the status. */
static size_t find_status(struct text_line *line)
{
    size_t only = NO_WORD;
    bool several = false;
    for (size_t i = 0; i < line->count; i++) {
        struct word word = line->words[i];
        const bool is_squids =
            word.length > 8 && text_after(word.text, "TCP_") && word.text[word.length - 4] == '/';
        if (is_squids)
            word = (struct word){word.text + word.length - 3, 3, 0};
        if ((word.length != 3 && !word_is(&word, "0")) || !is_integer(&word) ||
            has_unit_after(line, i))
            continue;
        if (is_squids || (i > 0 && announces_status(line, i - 1))) {
            add_word(line, &placed_status, &word);
            return i;
        }
        if (word.length != 3 || !is_usual_status(&word))
            continue;
        if (i == line->url + 1) {
            only = i;
            several = false;
            break;
        }
        several |= only != NO_WORD && memcmp(line->words[only].text, word.text, 3) != 0;
        only = only == NO_WORD ? i : only;
    }
    if (only == NO_WORD || several)
        return NO_WORD;
    add_word(line, only == line->url + 1 ? &placed_status : &plain_status, &line->words[only]);
    return only;
}

/* "retrying in 5s" is no latency. */
static bool follows_talk_of_waiting(const struct text_line *line, size_t index)
{
    static const char *const stems[] = {"retr", "sleep", "wait", "back", "again", "delay"};
    for (size_t i = index > 3 ? index - 3 : 0; i < index; i++)
        for (size_t stem = 0; stem < COUNT_OF(stems); stem++)
            if (tolower((unsigned char)*line->words[i].text) == *stems[stem] &&
                strncasecmp(line->words[i].text, stems[stem], strlen(stems[stem])) == 0)
                return true;
    return false;
}

/* Envoy's line starts with its time, and has bytes in, bytes out and the duration in a row. */
static void find_envoys_latency(struct text_line *line, size_t status)
{
    size_t run = 0;
    for (size_t i = status + 2; i < line->count && run < 3; i++) {
        run = is_integer(&line->words[i]) && !line->words[i].opener ? run + 1 : 0;
        if (run == 3)
            add_word(line, &proxy_latency, &line->words[i]);
    }
}

static void find_latency(struct text_line *line, size_t status)
{
    const struct word *words = line->words;
    if (status != NO_WORD && status > 0 && last_timer(&words[status - 1])) {
        const char *total = last_timer(&words[status - 1]);
        total += *total == '+';
        log_entry_add(line->entry, &proxy_latency, total, strspn(total, DIGITS));
    } else if (status == 2 && text_after(words[status].text, "TCP_")) {
        add_word(line, &proxy_latency, &words[0]);
    } else if (status == 3 && line->url == 1 && line->has_bracketed_time) {
        find_envoys_latency(line, status);
    }
    for (size_t i = 0; i < line->count; i++) {
        const struct word *word = &words[i];
        if (!isdigit((unsigned char)*word->text) || follows_talk_of_waiting(line, i))
            continue;
        const size_t whole = strspn(word->text, DIGITS), number = strspn(word->text, DIGITS ".");
        if (number >= word->length && has_unit_after(line, i))
            log_entry_add(line->entry, &plain_latency, word->text,
                          (size_t)(word[1].text + word[1].length - word->text));
        else if (number < word->length && word->text[word->length - 1] == 's')
            add_word(line, &plain_latency, word);
        else if (i > status && whole + 4 == word->length && word->text[whole] == '.' &&
                 strspn(word->text + whole + 1, DIGITS) == 3)
            add_word(line, &nginx_latency, word);
    }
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
    find_latency(&line, find_status(&line));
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
