#include "base/timestamp.h"

#include "base/clock.h"
#include "base/mem.h"
#include "base/units.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

/* RFC 3339 cannot write a later instant. */
#define YEAR_10000_MS INT64_C(253402300800000)
#define DIGITS "0123456789"

enum {
    EPOCH_SECONDS_DIGITS = 10,
    EPOCH_NANOSECONDS_DIGITS = 19,
    TM_YEAR_1970 = 70,
};

/* `mark` is what follows the first number, or 0 if a name comes first. %b takes full names too. */
static const struct date_form {
    char mark;
    const char *format;
    const char *month_first; /* the other way to read it, if it has two */
} date_forms[] = {
    {'-', "%Y-%m-%d", NULL},       {'-', "%d-%b-%Y", NULL},       {'-', "%d-%b-%y", NULL},
    {'-', "%d-%m-%Y", "%m-%d-%Y"}, {'/', "%d/%b/%Y", NULL},       {'/', "%Y/%m/%d", NULL},
    {'/', "%d/%m/%Y", "%m/%d/%Y"}, {'/', "%d/%m/%y", "%m/%d/%y"}, {'.', "%Y.%m.%d", NULL},
    {'.', "%d.%m.%Y", NULL},       {'.', "%d.%m.%y", NULL},       {' ', "%d %b %Y", NULL},
    {' ', "%Y%m%d", NULL},         {'T', "%Y%m%d", NULL},         {0, "%b %d, %Y", NULL},
    {0, "%b %d %Y", NULL},         {0, "%a, %d %b %Y", NULL},     {0, "%a, %b %d, %Y", NULL},
    {0, "%a %b %d %Y", NULL},
};

static const char *after_word(const char *cursor, const char *word)
{
    const size_t length = strlen(word);
    return strncasecmp(cursor, word, length) == 0 && !isalpha((unsigned char)cursor[length])
               ? cursor + length
               : NULL;
}

/* Gives what follows the fraction of a second, if there is one. */
static const char *read_fraction(const char *cursor, struct written_time *time)
{
    const bool after_colon = *cursor == ':' && strspn(cursor + 1, DIGITS) == 3;
    if ((*cursor == '.' || *cursor == ',' || after_colon) && isdigit((unsigned char)cursor[1])) {
        time->precision = PRECISION_FRACTION;
        for (int64_t place_ms = 100; isdigit((unsigned char)*++cursor); place_ms /= 10)
            time->shown_ms += (*cursor - '0') * place_ms;
    }
    return cursor;
}

/* Seconds, milliseconds, microseconds or nanoseconds, by the number of digits. */
static const char *read_epoch(const char *text, size_t digits, struct written_time *time)
{
    if ((digits - EPOCH_SECONDS_DIGITS) % 3 || digits > EPOCH_NANOSECONDS_DIGITS)
        return NULL;
    time->has_zone = true;
    time->precision = digits > EPOCH_SECONDS_DIGITS ? PRECISION_FRACTION : PRECISION_SECOND;
    const char *rest = read_fraction(text + digits, time);
    const int64_t whole = strtoll(text, NULL, 10);
    time->shown_ms = digits == EPOCH_SECONDS_DIGITS ? whole * MS_PER_S + time->shown_ms : whole;
    for (; digits > EPOCH_SECONDS_DIGITS + 3; digits -= 3)
        time->shown_ms /= 1000;
    return rest;
}

static const char *try_date(const char *text, const char *format, struct tm *date)
{
    *date = (struct tm){0};
    const char *rest = strptime(text, format, date);
    return rest && strchr("Tt :,_\t", *rest) && date->tm_year >= TM_YEAR_1970 ? rest : NULL;
}

static const char *read_date(const char *text, char mark, enum date_order order, struct tm *date,
                             struct written_time *time)
{
    const char *rest = NULL;
    for (size_t i = 0; !rest && i < COUNT_OF(date_forms); i++) {
        const struct date_form *form = &date_forms[i];
        if (form->mark != mark)
            continue;
        if (!form->month_first || order != DATE_ORDER_MONTH_FIRST)
            rest = try_date(text, form->format, date);
        struct tm swapped;
        const char *other = form->month_first && order != DATE_ORDER_DAY_FIRST
                                ? try_date(text, form->month_first, &swapped)
                                : NULL;
        if (other) {
            time->ambiguous = rest && swapped.tm_mon != date->tm_mon;
            *date = swapped;
            rest = other;
        }
    }
    return rest;
}

/* Adds "14:05[:30[.250]]" to the time, and gives what follows, or NULL. */
static const char *read_time_of_day(const char *text, struct written_time *time)
{
    struct tm clock = {0};
    const bool compact = strspn(text, DIGITS) == strlen("140530");
    const char *cursor = strptime(text, compact ? "%H%M%S" : "%H:%M", &clock);
    time->precision = compact ? PRECISION_SECOND : PRECISION_MINUTE;
    if (cursor && *cursor == ':') {
        cursor = strptime(cursor, ":%S", &clock);
        time->precision = PRECISION_SECOND;
    }
    time->shown_ms = (int64_t)clock.tm_hour * MS_PER_HOUR + clock.tm_min * MS_PER_MINUTE +
                     clock.tm_sec * MS_PER_S;
    return cursor ? read_fraction(cursor, time) : NULL;
}

static const char *read_half_of_day(const char *cursor, struct written_time *time)
{
    const char *word = cursor + strspn(cursor, " ");
    const char *morning = after_word(word, "AM"), *afternoon = after_word(word, "PM");
    if (morning || afternoon)
        time->shown_ms = time->shown_ms % (MS_PER_DAY / 2) + (afternoon ? MS_PER_DAY / 2 : 0);
    return morning ? morning : afternoon ? afternoon : cursor;
}

/* "Z", "UTC", "GMT+01", "+01:00" or "+0100". Any other name could be several zones. */
static const char *read_zone(const char *cursor, struct written_time *time)
{
    static const char *const names[] = {"Z", "UTC", "GMT"};
    const char *word = cursor + strspn(cursor, " "), *end = NULL;
    for (size_t i = 0; !end && i < COUNT_OF(names); i++)
        end = after_word(word, names[i]);

    struct tm zone = {0};
    const char *sign = end ? end : word;
    const char *after_offset = *sign == '+' || *sign == '-' ? strptime(sign, "%z", &zone) : NULL;
    time->has_zone = end || after_offset;
    time->offset_s = (int32_t)zone.tm_gmtoff;
    return after_offset ? after_offset : end ? end : cursor;
}

static const char *after_separator(const char *cursor)
{
    static const char *const long_ones[] = {" @ ", " - ", " at "};
    for (size_t i = 0; *cursor == ' ' && i < COUNT_OF(long_ones); i++)
        if (text_after(cursor, long_ones[i]))
            return cursor + strlen(long_ones[i]);
    return cursor + 1;
}

/* Syslog's "Mar  1" and ctime's "Sun Mar  1". */
static const char *read_date_without_year(const char *text, struct tm *date)
{
    *date = (struct tm){0};
    const char *rest = strptime(text, "%b %d", date);
    rest = rest ? rest : strptime(text, "%a %b %d", date);
    return rest && *rest == ' ' ? rest : NULL;
}

/* ctime puts it last. With none, it is the latest year in which the date has come. */
static const char *read_late_year(const char *cursor, struct tm *date, struct written_time *time)
{
    struct tm year = {0};
    const char *rest = strptime(cursor, " %Y", &year);
    if (rest && year.tm_year >= TM_YEAR_1970 && strchr(" ]", *rest)) {
        date->tm_year = year.tm_year;
        return rest;
    }
    const time_t tomorrow_s = (time_t)((clock_wall_ms() + MS_PER_DAY) / MS_PER_S);
    gmtime_r(&tomorrow_s, &year);
    const bool to_come = date->tm_mon * 100 + date->tm_mday > year.tm_mon * 100 + year.tm_mday;
    date->tm_year = year.tm_year - to_come;
    time->year_assumed = true;
    return cursor;
}

/* timegm turns 30 February into March, which is how it is caught. */
static bool add_date(struct tm date, struct written_time *time)
{
    const int month = date.tm_mon;
    time->shown_ms += (int64_t)timegm(&date) * MS_PER_S;
    return date.tm_mon == month;
}

static const char *read_midnight(struct time_reader *reader, const char *text, char mark,
                                 struct written_time *time)
{
    if (reader->date_length && strncmp(text, reader->date, reader->date_length + 1) == 0) {
        *time = reader->midnight;
        return text + reader->date_length;
    }
    struct tm date;
    const char *rest = read_date(text, mark, reader->order, &date, time);
    if (!rest || !add_date(date, time))
        return NULL;
    const size_t length = (size_t)(rest - text);
    if (length + 2 <= sizeof reader->date) {
        text_copy(reader->date, length + 2, text);
        reader->date_length = length;
        reader->midnight = *time;
    }
    return rest;
}

/* strptime is slow to find that a word is no such name. */
static bool starts_with_month_or_day(const char *text)
{
    static const char names[] = "janfebmaraprmayjunjulaugsepoctnovdecmontuewedthufrisatsun";
    for (const char *name = names; *name; name += 3)
        if (*name == tolower((unsigned char)*text) && strncasecmp(text, name, 3) == 0)
            return true;
    return false;
}

const char *timestamp_scan(struct time_reader *reader, const char *text, struct written_time *time)
{
    *time = (struct written_time){0};
    const size_t digits = strspn(text, DIGITS);
    if (digits >= EPOCH_SECONDS_DIGITS)
        return read_epoch(text, digits, time);
    if (!digits && !starts_with_month_or_day(text))
        return NULL;

    struct tm date;
    const char *cursor = read_midnight(reader, text, (char)(digits ? text[digits] : 0), time);
    const bool has_year = cursor != NULL;
    if (!has_year && (digits || !(cursor = read_date_without_year(text, &date))))
        return NULL;
    if (*cursor) {
        struct written_time of_day = {.ambiguous = time->ambiguous};
        if (!(cursor = read_time_of_day(after_separator(cursor), &of_day)))
            return NULL;
        cursor = read_zone(read_half_of_day(cursor, &of_day), &of_day);
        of_day.shown_ms += has_year ? time->shown_ms : 0;
        *time = of_day;
    }
    if (has_year)
        return cursor;
    cursor = read_late_year(cursor, &date, time);
    return add_date(date, time) ? cursor : NULL;
}

int64_t timestamp_instant(struct time_reader *reader, const struct written_time *time)
{
    if (time->has_zone)
        return time->shown_ms - (int64_t)time->offset_s * MS_PER_S;
    if (!reader->has_offset || reader->offset_minute != time->shown_ms / MS_PER_MINUTE) {
        const time_t shown_s = (time_t)(time->shown_ms / MS_PER_S);
        struct tm parts;
        gmtime_r(&shown_s, &parts)->tm_isdst = -1;
        reader->has_offset = true;
        reader->offset_minute = time->shown_ms / MS_PER_MINUTE;
        reader->offset_s = shown_s - mktime(&parts);
    }
    return time->shown_ms - reader->offset_s * MS_PER_S;
}

static bool read_date_and_time(const char *text, int64_t *at_ms)
{
    struct written_time time;
    struct time_reader reader = {0};
    const char *rest = timestamp_scan(&reader, text, &time);
    if (!rest || *rest || time.ambiguous || time.year_assumed)
        return false;
    *at_ms = timestamp_instant(&reader, &time);
    return *at_ms >= 0 && *at_ms < YEAR_10000_MS;
}

/* The latest such time up to now or, if it is to be ahead, the first after it. */
static bool read_nearest_time_of_day(const char *text, int64_t now_ms, bool ahead, int64_t *at_ms)
{
    struct written_time time = {0};
    const char *rest = strchr(text, ':') ? read_time_of_day(text, &time) : NULL;
    if (!rest || *rest)
        return false;
    struct time_reader reader = {0};
    const int64_t shown_now_ms = now_ms + timestamp_zone_offset_ms(now_ms);
    time.shown_ms += shown_now_ms - shown_now_ms % MS_PER_DAY;
    if ((timestamp_instant(&reader, &time) / MS_PER_S > now_ms / MS_PER_S) != ahead)
        time.shown_ms += ahead ? MS_PER_DAY : -MS_PER_DAY;
    *at_ms = timestamp_instant(&reader, &time);
    return *at_ms >= 0;
}

bool timestamp_parse(const char *text, int64_t now_ms, int64_t *at_ms, struct error *error)
{
    int64_t ago_ms = 0;
    if (strcmp(text, "now") == 0 || (*text == '-' && duration_parse(text + 1, &ago_ms, error))) {
        *at_ms = now_ms - ago_ms;
        return true;
    }
    return read_date_and_time(text, at_ms) ||
           read_nearest_time_of_day(text, now_ms, false, at_ms) ||
           FAIL(error,
                "'%s' is not a time; write it like 14:05, '2026-03-01 14:05:30', "
                "2026-03-01T14:05:30Z or -10m",
                text);
}

int64_t timestamp_zone_offset_ms(int64_t at_ms)
{
    const time_t seconds = (time_t)(at_ms / MS_PER_S);
    struct tm parts = {0};
    localtime_r(&seconds, &parts);
    return (int64_t)parts.tm_gmtoff * MS_PER_S;
}

bool timestamp_parse_ahead(const char *text, int64_t now_ms, int64_t *at_ms, struct error *error)
{
    int64_t ahead_ms = 0;
    if (strcmp(text, "now") == 0 || (*text == '+' && duration_parse(text + 1, &ahead_ms, error))) {
        *at_ms = now_ms + ahead_ms;
        return true;
    }
    return read_date_and_time(text, at_ms) || read_nearest_time_of_day(text, now_ms, true, at_ms) ||
           FAIL(error,
                "'%s' is not a time; write it like 22:00, '2026-03-01 22:00', "
                "2026-03-01T22:00:00Z or +10m",
                text);
}

struct phrase timestamp_utc(int64_t at_ms)
{
    const time_t seconds = (time_t)(at_ms / MS_PER_S);
    struct tm parts;
    struct phrase whole;
    strftime(whole.text, sizeof whole.text, "%Y-%m-%dT%H:%M:%S", gmtime_r(&seconds, &parts));
    return phrase_of("%s.%03dZ", whole.text, (int)(at_ms % MS_PER_S));
}

struct phrase timestamp_local(int64_t at_ms, const char *format)
{
    const time_t seconds = (time_t)(at_ms / MS_PER_S);
    struct tm parts;
    struct phrase spelled = {""};
    strftime(spelled.text, sizeof spelled.text, format, localtime_r(&seconds, &parts));
    return spelled;
}

struct phrase timestamp_with_zone(int64_t at_ms, const char *format)
{
    /* Many zones have only a number, such as "-03", for a name. */
    const struct phrase name = timestamp_local(at_ms, "%Z");
    const struct phrase offset = timestamp_local(at_ms, "UTC%z");
    const bool is_named =
        isalpha((unsigned char)name.text[0]) && strlen(name.text) <= strlen(offset.text);
    return phrase_of("%s %s", timestamp_local(at_ms, format).text,
                     is_named ? name.text : offset.text);
}

bool timestamp_same_day(int64_t a_ms, int64_t b_ms)
{
    return strcmp(timestamp_local(a_ms, "%F").text, timestamp_local(b_ms, "%F").text) == 0;
}
