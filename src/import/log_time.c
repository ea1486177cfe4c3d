#include "import/log_time.h"

#include "base/clock.h"
#include "base/mem.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <time.h>

#define DIGITS "0123456789"

/* The years 2001 to 2286, in which epoch seconds have ten digits. */
#define EARLIEST_MS ((int64_t)1000000000000)
#define LATEST_MS (10 * EARLIEST_MS)

enum {
    S_PER_HOUR = 3600,
    EPOCH_SECONDS_DIGITS = 10,
    TM_YEAR_2000 = 100,
};

/* %b takes a month's full name too. */
static const char *const plain_dates[] = {
    "%Y-%m-%d", "%d/%b/%Y", "%Y/%m/%d",  "%Y.%m.%d",     "%d.%m.%Y",      "%d.%m.%y", "%d %b %Y",
    "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%a, %d %b %Y", "%a, %b %d, %Y", "%b %d %Y", "%Y%m%d",
};

static const struct {
    const char *day_first, *month_first;
} two_way_dates[] = {
    {"%d/%m/%Y", "%m/%d/%Y"},
    {"%d-%m-%Y", "%m-%d-%Y"},
    {"%d/%m/%y", "%m/%d/%y"},
};

/* Gives what follows the fraction of a second, if there is one. */
static const char *read_fraction(const char *cursor, int64_t *fraction_ms)
{
    if ((*cursor == '.' || *cursor == ',') && isdigit((unsigned char)cursor[1]))
        for (int64_t place_ms = 100; isdigit((unsigned char)*++cursor); place_ms /= 10)
            *fraction_ms += (*cursor - '0') * place_ms;
    return cursor;
}

/* Seconds, milliseconds, microseconds or nanoseconds, by the number of digits. */
static bool read_epoch(const char *text, size_t digits, int64_t *at_ms)
{
    int64_t fraction_ms = 0;
    if (*read_fraction(text + digits, &fraction_ms) || (digits - EPOCH_SECONDS_DIGITS) % 3)
        return false;
    *at_ms = strtoll(text, NULL, 10);
    if (digits == EPOCH_SECONDS_DIGITS)
        *at_ms = *at_ms * MS_PER_S + fraction_ms;
    for (; digits > EPOCH_SECONDS_DIGITS + 3; digits -= 3)
        *at_ms /= 1000;
    return true;
}

static const char *try_date(const char *text, const char *format, struct tm *parts)
{
    *parts = (struct tm){0};
    const char *rest = strptime(text, format, parts);
    return rest && *rest && strchr("Tt :,_", *rest) && parts->tm_year > TM_YEAR_2000 ? rest + 1
                                                                                     : NULL;
}

static const char *read_date(const char *text, enum date_order order, struct tm *parts,
                             bool *ambiguous)
{
    const char *rest = NULL;
    for (size_t i = 0; !rest && i < COUNT_OF(plain_dates); i++)
        rest = try_date(text, plain_dates[i], parts);
    for (size_t i = 0; !rest && i < COUNT_OF(two_way_dates); i++) {
        struct tm swapped;
        const char *month_first = order == DATE_ORDER_DAY_FIRST
                                      ? NULL
                                      : try_date(text, two_way_dates[i].month_first, &swapped);
        if (order != DATE_ORDER_MONTH_FIRST)
            rest = try_date(text, two_way_dates[i].day_first, parts);
        *ambiguous = rest && month_first && swapped.tm_mon != parts->tm_mon;
        if (month_first) {
            *parts = swapped;
            rest = month_first;
        }
    }
    return rest;
}

static const char *read_time_of_day(const char *cursor, struct tm *parts, int64_t *fraction_ms)
{
    struct tm clock = {0};
    cursor = strptime(cursor, " %H:%M", &clock);
    if (cursor && *cursor == ':')
        cursor = strptime(cursor, ":%S", &clock);
    if (!cursor)
        return NULL;
    cursor = read_fraction(cursor, fraction_ms);
    cursor += strspn(cursor, " ");
    const bool afternoon = strncasecmp(cursor, "PM", 2) == 0;
    if (afternoon || strncasecmp(cursor, "AM", 2) == 0) {
        clock.tm_hour = clock.tm_hour % 12 + (afternoon ? 12 : 0);
        cursor += 2;
    }
    parts->tm_hour = clock.tm_hour;
    parts->tm_min = clock.tm_min;
    parts->tm_sec = clock.tm_sec;
    return cursor + strspn(cursor, " ");
}

/* mktime is slow, and zones change only on the hour. */
static int64_t local_offset_s(struct log_clock *clock, struct tm parts, int64_t as_utc_s)
{
    if (clock->hour != as_utc_s / S_PER_HOUR) {
        parts.tm_isdst = -1;
        clock->hour = as_utc_s / S_PER_HOUR;
        clock->offset_s = as_utc_s - mktime(&parts);
    }
    clock->took_as_local = true;
    return clock->offset_s;
}

/* "Z", "UTC", "GMT+01", "+01:00", "+0100 CET". A name alone could be several zones. */
static bool read_zone(const char *cursor, int64_t *offset_s)
{
    struct tm zone = {0};
    if (strncmp(cursor, "UTC", 3) == 0 || strncmp(cursor, "GMT", 3) == 0)
        cursor += 3;
    if (*cursor && strcmp(cursor, "z") != 0) {
        cursor = strptime(cursor, "%z", &zone);
        if (!cursor || (*cursor && *cursor != ' '))
            return false;
    }
    *offset_s = zone.tm_gmtoff;
    return true;
}

enum time_reading log_time_read(struct log_clock *clock, const char *text, int64_t *at_ms)
{
    const size_t digits = strspn(text, DIGITS);
    if (digits >= EPOCH_SECONDS_DIGITS)
        return read_epoch(text, digits, at_ms) && *at_ms >= EARLIEST_MS && *at_ms < LATEST_MS
                   ? TIME_READ
                   : TIME_UNREADABLE;

    struct tm parts;
    bool ambiguous = false;
    int64_t fraction_ms = 0, offset_s = 0;
    const char *cursor = read_date(text, clock->order, &parts, &ambiguous);
    cursor = cursor ? read_time_of_day(cursor, &parts, &fraction_ms) : NULL;
    if (!cursor)
        return TIME_UNREADABLE;
    if (ambiguous)
        return TIME_AMBIGUOUS;

    /* timegm turns 30 February into March, which is how it is caught. */
    struct tm checked = parts;
    const int64_t as_utc_s = timegm(&checked);
    if ((checked.tm_mon != parts.tm_mon && parts.tm_sec < 60) || !read_zone(cursor, &offset_s))
        return TIME_UNREADABLE;
    if (!*cursor)
        offset_s = local_offset_s(clock, parts, as_utc_s);
    *at_ms = (as_utc_s - offset_s) * MS_PER_S + fraction_ms;
    return *at_ms < LATEST_MS ? TIME_READ : TIME_UNREADABLE;
}
