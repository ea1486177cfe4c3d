#include "import/time_format.h"

#include "base/clock.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>
#include <time.h>

enum {
    FORMAT_SIZE = 100,
    TEXT_SIZE = 256,
    NO_SECONDS = -1,
    NO_YEAR = 0,
};

#define NO_OFFSET LONG_MIN

/* The format's first conversion that is one of those letters, or NULL. */
static const char *find_conversion(const char *format, const char *letters)
{
    for (const char *at = format; (at = strchr(at, '%')) && at[1]; at += 2)
        if (strchr(letters, at[1]))
            return at;
    return NULL;
}

/* Where the text stands once the format has been followed up to `stop`; or NULL. */
static char *read_up_to(const char *format, const char *stop, const char *text)
{
    char start[FORMAT_SIZE];
    text_copy(start, (size_t)(stop - format) + 1, format);
    return strptime(text, start, &(struct tm){0});
}

/* strptime knows no fractions, so this takes the fraction out of the text. Gives its length. */
static size_t cut_fraction(const char *format, char *text, struct written_time *time)
{
    const char *seconds = find_conversion(format, "STs");
    char *mark = seconds ? read_up_to(format, seconds + 2, text) : NULL;
    if (!mark || !*mark || !strchr(".,:", *mark) || *mark == seconds[2] ||
        !isdigit((unsigned char)mark[1]))
        return 0;
    const char *end = mark + 1;
    for (int64_t place_ms = 100; isdigit((unsigned char)*end); place_ms /= 10)
        time->shown_ms += (*end++ - '0') * place_ms;
    memmove(mark, end, strlen(end) + 1);
    return (size_t)(end - mark);
}

/* The latest year in which the date has come. */
static int assumed_year(const struct tm *date)
{
    const time_t tomorrow_s = (time_t)((clock_wall_ms() + MS_PER_DAY) / MS_PER_S);
    struct tm tomorrow;
    gmtime_r(&tomorrow_s, &tomorrow);
    return tomorrow.tm_year -
           (date->tm_mon * 100 + date->tm_mday > tomorrow.tm_mon * 100 + tomorrow.tm_mday);
}

/* A format may end with the name itself, as in %Y%m%dT%H%M%SZ. */
static const char *place_of_zone(const char *format)
{
    const char *conversion = find_conversion(format, "Z"), *name = strchr(format, '\0');
    while (name > format && isupper((unsigned char)name[-1]) &&
           (name - 1 == format || name[-2] != '%'))
        name--;
    return conversion ? conversion : *name ? name : NULL;
}

const char *time_format_scan(const char *format, const char *text, struct written_time *time,
                             const char **zone)
{
    *time = (struct written_time){0};
    char whole_seconds[TEXT_SIZE];
    text_copy(whole_seconds, sizeof whole_seconds, text);
    const size_t fraction = cut_fraction(format, whole_seconds, time);
    struct tm parts = {.tm_sec = NO_SECONDS, .tm_year = NO_YEAR, .tm_gmtoff = NO_OFFSET};
    const char *rest = strptime(whole_seconds, format, &parts);
    if (!rest)
        return NULL;

    const char *place = place_of_zone(format);
    const char *name = place ? read_up_to(format, place, whole_seconds) : NULL;
    if (name)
        *zone = text + (name - whole_seconds) +
                (fraction && place > find_conversion(format, "STs") ? fraction : 0);
    time->has_zone = parts.tm_gmtoff != NO_OFFSET;
    time->offset_s = time->has_zone ? (int32_t)parts.tm_gmtoff : 0;
    time->precision = fraction                     ? PRECISION_FRACTION
                      : parts.tm_sec == NO_SECONDS ? PRECISION_MINUTE
                                                   : PRECISION_SECOND;
    time->year_assumed = parts.tm_year == NO_YEAR;
    parts.tm_year = time->year_assumed ? assumed_year(&parts) : parts.tm_year;
    parts.tm_sec = parts.tm_sec == NO_SECONDS ? 0 : parts.tm_sec;
    /* timegm turns 30 February into March, which is how that date is caught. */
    const int month = parts.tm_mon;
    time->shown_ms += (int64_t)timegm(&parts) * MS_PER_S;
    return parts.tm_mon == month ? text + (rest - whole_seconds) + fraction : NULL;
}

/* A good format reads back a time that was written by it. */
bool time_format_check(const char *format, struct error *error)
{
    if (strlen(format) >= FORMAT_SIZE)
        return FAIL(error, "--time-format may have %d bytes", FORMAT_SIZE - 1);
    if (find_conversion(format, "fLN"))
        return FAIL(error, "--time-format: leave out the fraction of a second and its mark; a "
                           "fraction after %%S is read anyway");
    struct tm read = {0}, written = {.tm_year = 126,
                                     .tm_mon = 10,
                                     .tm_mday = 20,
                                     .tm_hour = 14,
                                     .tm_min = 45,
                                     .tm_isdst = -1};
    mktime(&written);
    char text[TEXT_SIZE] = "";
    strftime(text, sizeof text, format, &written);
    const char *rest = strptime(text, format, &read);
    if (!rest || *rest)
        return FAIL(error, "--time-format: strptime cannot follow '%s'", format);
    return (read.tm_mon == written.tm_mon && read.tm_mday == written.tm_mday &&
            read.tm_hour == written.tm_hour && read.tm_min == written.tm_min) ||
           FAIL(error,
                "--time-format: '%s' does not give the month, the day, the hour and the minute, "
                "as '%%d.%%m.%%Y %%H:%%M:%%S' does; %%I needs %%p",
                format);
}
