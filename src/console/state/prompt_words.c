#include "console/state/prompt_words.h"

#include "base/pattern.h"
#include "base/text.h"

#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* How words about time begin, whether or not the flags can read them. "429s" are HTTP errors. */
#define UNIT "(ms|[dhms]|(sec|second|min|minute|hr|hour|day)s?)(?![a-z])"
#define DURATION "(?![45]\\d\\ds)\\d[\\d.]* ?" UNIT
#define TIME "\\d\\d?:\\d\\d|\\d{4}-\\d\\d-|\\d\\d? ?[ap]m\\b|\\+" DURATION

struct reader {
    const struct prompt_syntax *syntax;
    struct prompt_words *words;
    const char *next; /* the start of the next word, or the end of the text */
    char *room;       /* the unused part of words->values */
};

static bool begins_like(const char *text, const char *expression)
{
    char *anchored = mem_format("(?i)^(%s)", expression);
    struct pattern *pattern = pattern_new(anchored, &(struct error){""});
    free(anchored);
    assert(pattern);
    struct pattern_search search = pattern_search_begin(pattern);
    const bool matches = pattern_search_matches(&search, text);
    pattern_free(pattern);
    return matches;
}

static void skip(struct reader *reader, size_t length)
{
    reader->next += length;
    reader->next += strspn(reader->next, " ");
}

/* A quote counts only at a word's start, so that an apostrophe is plain. */
static char *take_word(struct reader *reader)
{
    const bool quoted = *reader->next == '"' || *reader->next == '\'';
    const char *start = reader->next + quoted;
    const char *end = strchrnul(start, quoted ? *reader->next : ' ');
    char *word = reader->room;
    const size_t size = (size_t)(end - start) + 1;
    text_copy(word, size, start);
    reader->room += size;
    skip(reader, (size_t)(end - reader->next) + (quoted && *end));
    return word;
}

/* A time of day stays with the date before it: "2026-03-01 22:00" needs no quotes. */
static const char *take_time(struct reader *reader)
{
    char *value = take_word(reader);
    const char *after_hour = reader->next + strspn(reader->next, "0123456789");
    const bool is_date = strchr(value, '-') && !strchr(value, ':');
    if (is_date && after_hour > reader->next && *after_hour == ':')
        take_word(reader)[-1] = ' ';
    return value;
}

/* "1h 30m" and "1 h 30 min" are one duration. So is "1h 30", which the flag then refuses. */
static const char *take_duration(struct reader *reader)
{
    const char *value = take_word(reader);
    while (
        begins_like(reader->next, DURATION "|\\d\\d? *$") ||
        (*value && isdigit((unsigned char)reader->room[-2]) && begins_like(reader->next, UNIT))) {
        reader->room--;
        take_word(reader);
    }
    return value;
}

static void add_to_rest(struct reader *reader)
{
    char *rest = reader->words->rest;
    const size_t length = strlen(rest);
    snprintf(rest + length, PROMPT_SIZE - length, "%s%s", length ? " " : "", take_word(reader));
}

static const struct flag *flag_named(const struct flag *flags, const char *name, size_t length)
{
    for (const struct flag *flag = flags; flag->name; flag++)
        if (strlen(flag->name) == length && strncasecmp(flag->name, name, length) == 0)
            return flag;
    return NULL;
}

/* The flag that a word such as "till" stands for here, or NULL. */
static const struct flag *flag_meant(const struct reader *reader, const char *word, size_t length)
{
    static const struct {
        const char *word, *flag;
    } synonyms[] = {{"from", "at"}, {"to", "until"}, {"till", "until"}, {"til", "until"}};
    /* "flood from 10.0.0.7" and "10m to fix it" are prose. */
    const bool is_mid_sentence =
        reader->words->rest[0] || flags_value(&reader->words->flags, "for");
    for (size_t i = 0; i < COUNT_OF(synonyms); i++)
        if (strlen(synonyms[i].word) == length &&
            strncasecmp(synonyms[i].word, word, length) == 0 &&
            (!is_mid_sentence || begins_like(word + length, " +(" TIME ")")))
            return flag_named(reader->syntax->flags, synonyms[i].flag, strlen(synonyms[i].flag));
    return NULL;
}

static bool give_named(struct reader *reader, const char *name, const char *value,
                       struct error *error)
{
    const struct flag *flag = flag_named(reader->syntax->flags, name, strlen(name));
    assert(flag);
    return flags_give(&reader->words->flags, flag, value, error);
}

/* "waiting for Bob" is prose, and so is the end of "10m for the deploy"; "deploy for 10m" is not.
 */
static bool is_prose(const struct reader *reader, const struct flag *flag, const char *after_name)
{
    const char *value = after_name + strspn(after_name, " =");
    if (!flag->value || isdigit((unsigned char)*value) || *value == '+')
        return false;
    return reader->words->rest[0] || flags_value(&reader->words->flags, flag->name);
}

static bool read_flag(struct reader *reader, const struct flag *flag, struct error *error)
{
    const bool has_sign = *reader->next == '=';
    skip(reader, has_sign);
    if (!flag->value)
        return has_sign ? FAIL(error, "--%s takes no value", flag->name)
                        : flags_give(&reader->words->flags, flag, "", error);
    if (!*reader->next)
        return FAIL(error, "--%s needs a value: %s", flag->name, flag->help);
    if (strcmp(flag->value, "DURATION") == 0)
        return flags_give(&reader->words->flags, flag, take_duration(reader), error);
    if (strcmp(flag->name, reader->syntax->rest_flag) != 0)
        return flags_give(&reader->words->flags, flag,
                          strcmp(flag->value, "TIME") == 0 ? take_time(reader) : take_word(reader),
                          error);
    add_to_rest(reader);
    return true;
}

static bool read_plain_word(struct reader *reader, struct error *error)
{
    const struct prompt_syntax *syntax = reader->syntax;
    struct prompt_words *words = reader->words;
    if (syntax->has_operand && !words->operand)
        words->operand = take_word(reader);
    else if (syntax->number_flag && isdigit((unsigned char)*reader->next) && !words->rest[0] &&
             !flags_value(&words->flags, syntax->number_flag))
        return give_named(reader, syntax->number_flag, take_duration(reader), error);
    else if (syntax->number_flag && begins_like(reader->next, TIME "|" DURATION "|pm\\b|tomorrow"))
        return FAIL(error, "'%s' looks like a time; use for, at or until, or quote the reason",
                    take_word(reader));
    else
        add_to_rest(reader);
    return true;
}

static bool read_next(struct reader *reader, struct error *error)
{
    const char *name = reader->next + strspn(reader->next, "-");
    const size_t length = strcspn(name, " =");
    const bool dashed = name > reader->next && isalpha((unsigned char)*name);
    const struct flag *flag = flag_named(reader->syntax->flags, name, length);
    if (dashed && !flag)
        return FAIL(error, "%.*s is not a flag here", (int)(name + length - reader->next),
                    reader->next);
    if (!flag)
        flag = flag_meant(reader, name, length);
    if (!flag || (!dashed && is_prose(reader, flag, name + length)))
        return read_plain_word(reader, error);
    reader->next = name + length;
    return read_flag(reader, flag, error);
}

bool prompt_words_read(const char *typed, const struct prompt_syntax *syntax,
                       struct prompt_words *words, struct error *error)
{
    assert(strlen(typed) < PROMPT_SIZE);
    *words = (struct prompt_words){0};
    struct reader reader = {syntax, words, typed + strspn(typed, " "), words->values};
    while (*reader.next)
        if (!read_next(&reader, error))
            return false;
    return !words->rest[0] || give_named(&reader, syntax->rest_flag, words->rest, error);
}
