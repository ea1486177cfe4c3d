#include "base/pattern.h"

#include "base/clock.h"
#include "base/mem.h"
#include "base/text.h"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <limits.h>
#include <pcre2.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum {
    MAX_PATTERN_BYTES = 1000,
    MAX_RANGE_CHARACTERS = 2 * 0x110000, /* all of Unicode, twice */
    /* One step of a match cannot be interrupted, and may read the whole text. No message that
     * Google takes has a longer text. */
    MAX_TEXT_BYTES = 32 << 10,
    MAX_SEARCH_US = 30 * US_PER_MS,
    MAX_HEAP_KIB = 16 << 10,
    /* Reading the clock is a system call. Work is counted in bytes that a step may have read. */
    WORK_PER_CLOCK_READING = 256 << 10,
    MIN_STEP_WORK = 256,
};

/*
 * PCRE2's own match limit starts afresh at each position in the text, and counts a scan of the
 * whole text as one step. So a callout before each step watches the clock.
 */
static const uint32_t compile_options = PCRE2_AUTO_CALLOUT | PCRE2_UTF | PCRE2_UCP |
                                        PCRE2_MATCH_INVALID_UTF | PCRE2_NEVER_BACKSLASH_C |
                                        PCRE2_DOTALL | PCRE2_DOLLAR_ENDONLY;

struct pattern {
    pcre2_code *code;
};

/* The code point that is written at `at`, as itself or by number; else 0. */
static unsigned long code_point_at(const char *at)
{
    static const struct {
        const char *start;
        int base;
    } escapes[] = {{"\\x{", 16}, {"\\N{U+", 16}, {"\\o{", 8}};
    for (size_t i = 0; i < COUNT_OF(escapes); i++) {
        const char *digits = text_after(at, escapes[i].start);
        if (digits)
            return strtoul(digits, NULL, escapes[i].base);
    }
    wchar_t character = 0;
    mbrtowc(&character, at, strnlen(at, MB_LEN_MAX), &(mbstate_t){0});
    return (unsigned long)character;
}

/* Refuses what PCRE2 would spend long on without a callout. */
static bool check_cost(const char *text, struct error *error)
{
    if (strlen(text) > MAX_PATTERN_BYTES)
        return FAIL(error, "a regular expression may have %d bytes", MAX_PATTERN_BYTES);
    /* On a row of flags, one step of it takes quadratic time. */
    if (strstr(text, "\\X"))
        return FAIL(error, "a regular expression may not have \\X; write . for a character, or "
                           "\\\\[X] for a backslash and an X");
    /* After (?i), compiling looks up the other case of every character in a range. */
    size_t ranges = 0;
    unsigned long highest = 0;
    for (const char *at = text; *at; at++) {
        const unsigned long code_point = code_point_at(at);
        highest = code_point > highest ? code_point : highest;
        ranges += *at == '-';
    }
    return !strstr(text, "(?") || !ranges || highest <= MAX_RANGE_CHARACTERS / ranges ||
           FAIL(error, "the regular expression may have too many wide ranges of characters; write "
                       "\\p{...} for a range, and \\x2d for a plain hyphen");
}

/* Refuses what the C library's expressions know, and PCRE2 would silently take as plain text. */
static bool check_dialect(const char *text, struct error *error)
{
    static const struct {
        const char *written, *cure;
    } foreign[] = {
        {"\\<", "\\b for the edge of a word, or < for that character"},
        {"\\>", "\\b for the edge of a word, or > for that character"},
        {"\\`", "\\A for the start of the text, or ` for that character"},
        {"\\'", "\\z for the end of the text, or ' for that character"},
        {"{,", "{0, for a count, or \\{, for those characters"},
    };
    for (const char *at = text; *at; at += *at == '\\' && at[1] ? 2 : 1)
        for (size_t i = 0; i < COUNT_OF(foreign); i++)
            if (text_after(at, foreign[i].written))
                return FAIL(error, "a regular expression may not have %s; write %s",
                            foreign[i].written, foreign[i].cure);
    return true;
}

struct pattern *pattern_new(const char *text, struct error *error)
{
    if (!check_cost(text, error) || !check_dialect(text, error))
        return NULL;
    int fault;
    size_t offset;
    pcre2_code *code = pcre2_compile((PCRE2_SPTR)text, PCRE2_ZERO_TERMINATED, compile_options,
                                     &fault, &offset, NULL);
    if (!code) {
        PCRE2_UCHAR cause[128];
        pcre2_get_error_message(fault, cause, sizeof cause);
        error_set(error, "'%.400s' is not a regular expression: %s", text, (const char *)cause);
        return NULL;
    }
    struct pattern *pattern = mem_zeroed(sizeof *pattern);
    pattern->code = code;
    return pattern;
}

void pattern_free(struct pattern *pattern)
{
    if (pattern)
        pcre2_code_free(pattern->code);
    free(pattern);
}

/* An entry of PCRE2's table is a group's number, in two bytes, and then its name. */
static PCRE2_SPTR name_entry(const struct pattern *pattern, size_t index)
{
    uint32_t count, entry_size;
    PCRE2_SPTR table;
    pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMECOUNT, &count);
    pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMEENTRYSIZE, &entry_size);
    pcre2_pattern_info(pattern->code, PCRE2_INFO_NAMETABLE, &table);
    return index < count ? table + index * entry_size : NULL;
}

const char *pattern_group_name(const struct pattern *pattern, size_t index)
{
    PCRE2_SPTR entry = name_entry(pattern, index);
    return entry ? (const char *)entry + 2 : NULL;
}

static void visit_groups(const struct pattern *pattern, const char *text, pcre2_match_data *match,
                         group_visitor *visit, void *context)
{
    PCRE2_SPTR entry;
    for (size_t i = 0; (entry = name_entry(pattern, i)); i++) {
        const size_t number = (size_t)entry[0] << CHAR_BIT | entry[1];
        const size_t *span = pcre2_get_ovector_pointer(match) + 2 * number;
        if (span[0] != PCRE2_UNSET)
            visit(context, pattern_group_name(pattern, i), text + span[0], span[1] - span[0]);
    }
}

struct pattern_search pattern_search_begin(const struct pattern *pattern)
{
    return (struct pattern_search){.pattern = pattern, .left_us = MAX_SEARCH_US};
}

struct stopwatch {
    int64_t deadline_us;
    size_t work_since_clock;
};

static int before_step(pcre2_callout_block *step, void *context)
{
    struct stopwatch *watch = context;
    watch->work_since_clock += MIN_STEP_WORK + step->subject_length;
    if (watch->work_since_clock < WORK_PER_CLOCK_READING)
        return 0;
    watch->work_since_clock = 0;
    return clock_processor_us() < watch->deadline_us ? 0 : PCRE2_ERROR_CALLOUT;
}

bool pattern_search_matches(struct pattern_search *search, const char *text)
{
    return pattern_search_groups(search, text, NULL, NULL);
}

bool pattern_search_groups(struct pattern_search *search, const char *text, group_visitor *visit,
                           void *context)
{
    const size_t size = strlen(text);
    if (size > MAX_TEXT_BYTES || search->left_us <= 0) {
        search->gave_up = true;
        return false;
    }
    struct stopwatch watch = {.deadline_us = clock_processor_us() + search->left_us};
    pcre2_match_context *limits = mem_checked(pcre2_match_context_create(NULL));
    pcre2_set_callout(limits, before_step, &watch);
    pcre2_set_heap_limit(limits, MAX_HEAP_KIB);
    pcre2_match_data *match =
        mem_checked(pcre2_match_data_create_from_pattern(search->pattern->code, NULL));
    const int result =
        pcre2_match(search->pattern->code, (PCRE2_SPTR)text, size, 0, 0, match, limits);
    if (result >= 0 && visit)
        visit_groups(search->pattern, text, match, visit, context);
    pcre2_match_data_free(match);
    pcre2_match_context_free(limits);
    search->left_us = watch.deadline_us - clock_processor_us();
    search->gave_up |= result < 0 && result != PCRE2_ERROR_NOMATCH;
    return result >= 0;
}
