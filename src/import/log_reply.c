#include "import/log_reply.h"

static const struct field_name placed_status = FOUND(FIELD_STATUS, RANK_PLACE, "its usual place"),
                               plain_status =
                                   FOUND(FIELD_STATUS, RANK_GUESS, "the only number like one"),
                               plain_latency =
                                   FOUND(FIELD_LATENCY, RANK_GUESS, "the number with a unit"),
                               nginx_latency = {"the first number like 0.080",
                                                {[FIELD_LATENCY] = RANK_GUESS},
                                                .unit_ms = 1000,
                                                .is_place = true},
                               target_latency = {"the target's time",
                                                 {[FIELD_LATENCY] = RANK_GUESS},
                                                 .unit_ms = 1000,
                                                 .is_place = true},
                               proxy_latency = {"the proxy's timer",
                                                {[FIELD_LATENCY] = RANK_GUESS},
                                                .unit_ms = 1,
                                                .is_place = true};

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

static bool word_is_among(const struct word *word, const char *const *texts)
{
    while (*texts && !word_is(word, *texts))
        texts++;
    return *texts != NULL;
}

static bool announces_status(const struct text_line *line, size_t index)
{
    static const char *const leads[] = {"status",   "code",      "HTTP", "returned", "responded",
                                        "answered", "HttpError", "GIN",  NULL};
    const struct word *word = &line->words[index];
    const bool is_arrow =
        text_after(word->text, "-> ") || (word->opener == '<' && word_is(word, "--"));
    return is_arrow || word_is_among(word, leads) || text_after(word->text, "HTTP/") ||
           last_timer(word);
}

static bool is_lower_case(const struct word *word)
{
    return strspn(word->text, "abcdefghijklmnopqrstuvwxyz") == word->length;
}

/* With nothing but a blank between it and the next. */
static bool runs_on(const struct text_line *line, size_t index)
{
    const struct word *word = &line->words[index];
    return index + 1 < line->count && word->text + word->length + 1 == word[1].text;
}

/* "404 bytes", "200 alerts"; but not "200 success", or "200 bytes: 12". */
static bool counts_something(const struct text_line *line, size_t index)
{
    if (!runs_on(line, index))
        return false;
    const struct word *noun = &line->words[index + 1];
    const char *end = noun->text + noun->length;
    return noun->length > 3 && is_lower_case(noun) && end[-1] == 's' && !strchr("su", end[-2]) &&
           *end != ':';
}

/* "worker 503"; but not "failed with 503", or "312 ms 503". */
static bool numbers_something(const struct text_line *line, size_t index)
{
    static const char *const of_replies[] = {"with",    "got",    "gave",     "received",
                                             "replied", "reply",  "response", "result",
                                             "error",   "failed", "ok",       NULL};
    if (index == 0 || !runs_on(line, index - 1))
        return false;
    const struct word *before = &line->words[index - 1];
    return is_lower_case(before) && !is_unit(before->text, before->length) &&
           !word_is_among(before, of_replies);
}

/* An AWS load balancer has three timers, two statuses and two sizes before the quoted request. */
static bool read_load_balancer(struct text_line *line)
{
    enum {
        TIMERS = 0,
        TARGET_TIMER = 1,
        STATUS = 3,
        SIZES = 5,
        VERB = 7,
        URL = 8
    };
    if (line->url == NO_WORD || line->url < URL)
        return false;
    const struct word *words = &line->words[line->url - URL];
    for (size_t i = TIMERS; i < STATUS; i++)
        if (!word_is(&words[i], "-1") &&
            !(strspn(words[i].text, DIGITS ".") == words[i].length && word_has(&words[i], ".")))
            return false;
    if (words[VERB].opener != '"' || !is_integer(&words[STATUS]) || !is_integer(&words[SIZES]) ||
        !is_integer(&words[SIZES + 1]))
        return false;
    add_word(line, &placed_status, &words[STATUS]);
    if (!word_is(&words[TARGET_TIMER], "-1"))
        add_word(line, &target_latency, &words[TARGET_TIMER]);
    return true;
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
            has_unit_after(line, i) || counts_something(line, i))
            continue;
        if (is_squids || (i > 0 && announces_status(line, i - 1))) {
            add_word(line, &placed_status, &word);
            return i;
        }
        if (word.length != 3 || !is_usual_status(&word) || numbers_something(line, i))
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

void log_reply_find(struct text_line *line)
{
    if (!read_load_balancer(line))
        find_latency(line, find_status(line));
}
