#include "base/units.h"

#include "base/clock.h"
#include "base/mem.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"
#define LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define LONGEST_MS (3650.0 * MS_PER_DAY)
#define LARGEST_NUMBER 1e12

struct unit {
    const char *name;
    int64_t factor;
};

static const struct unit time_units[] = {
    {"d", MS_PER_DAY},   {"h", MS_PER_HOUR}, {"m", MS_PER_MINUTE},   {"s", MS_PER_S},
    {"ms", 1},           {"sec", MS_PER_S},  {"min", MS_PER_MINUTE}, {"hour", MS_PER_HOUR},
    {"day", MS_PER_DAY}, {NULL, 0},
};

static const struct unit size_units[] = {
    {"", 1},      {"B", 1},        {"KiB", 1 << 10},   {"MiB", 1 << 20}, {"GiB", 1 << 30},
    {"kB", 1000}, {"MB", 1000000}, {"GB", 1000000000}, {NULL, 0},
};

/* Plain decimals only: strtod alone would also take signs, exponents, hex and "nan". */
static bool read_number(const char **cursor, double *number)
{
    const size_t length = strspn(*cursor, DIGITS ".");
    char *end;
    *number = strtod(*cursor, &end);
    if (length == 0 || end != *cursor + length || *number > LARGEST_NUMBER)
        return false;
    *cursor = end + strspn(end, " ");
    return true;
}

static bool read_unit(const char **cursor, const struct unit *units, double *factor)
{
    const size_t length = strspn(*cursor, LETTERS);
    for (const struct unit *unit = units; unit->name; unit++) {
        if (strlen(unit->name) == length && strncasecmp(*cursor, unit->name, length) == 0) {
            *factor = (double)unit->factor;
            *cursor += length;
            return true;
        }
    }
    return false;
}

static bool read_duration(const char *cursor, double *duration_ms)
{
    *duration_ms = 0;
    do {
        double number, factor;
        if (!read_number(&cursor, &number) || !read_unit(&cursor, time_units, &factor))
            return false;
        *duration_ms += number * factor;
    } while (*cursor);
    return true;
}

bool duration_parse(const char *text, int64_t *duration_ms, struct error *error)
{
    double read_ms = 0;
    if (strcmp(text, "0") != 0 && !read_duration(text, &read_ms))
        return FAIL(error, "'%s' is not a duration; write it like 500ms, 30s, 10m, 1h30m or 7d",
                    text);
    if (read_ms > LONGEST_MS)
        return FAIL(error, "'%s' is too long; a duration is at most 3650d", text);
    *duration_ms = llround(read_ms);
    return true;
}

static bool read_rate(const char *cursor, double *count, double *window_ms)
{
    if (!read_number(&cursor, count) || *cursor != '/')
        return false;
    cursor += 1 + strspn(cursor + 1, " ");
    return read_duration(cursor, window_ms) ||
           (read_unit(&cursor, time_units, window_ms) && !*cursor);
}

bool rate_parse(const char *text, struct rate *rate, struct error *error)
{
    double count, window_ms;
    if (!read_rate(text, &count, &window_ms))
        return FAIL(error, "'%s' is not a rate; write it like 2/s, 0.5/s, 10/min, 60/h or 100/10s",
                    text);
    if (count <= 0 || window_ms < 1)
        return FAIL(error, "'%s' is not a rate above zero; to stop sending, use pause", text);

    const double whole = fmax(1, floor(count));
    window_ms = ceil(window_ms * whole / count - 1e-6);
    if (window_ms > 7.0 * MS_PER_DAY)
        return FAIL(error, "'%s' is too slow; a rate's window is at most 7d", text);
    *rate = (struct rate){.count = (int64_t)whole, .window_ms = (int64_t)window_ms};
    return true;
}

bool throttle_parse(const char *text, struct throttle *throttle, struct error *error)
{
    *throttle = (struct throttle){0};
    if (!strchr(text, '%'))
        return rate_parse(text, &throttle->rate, error);

    const char *cursor = text;
    if (!read_number(&cursor, &throttle->percent) || strcmp(cursor, "%") != 0 ||
        throttle->percent < 0.01 || throttle->percent > 100)
        return FAIL(error, "'%s' is not a share of the quotas; write one from 0.01%% to 100%%",
                    text);
    return true;
}

bool size_parse(const char *text, int64_t *size_bytes, struct error *error)
{
    const char *cursor = text;
    double number, factor;
    if (!read_number(&cursor, &number) || !read_unit(&cursor, size_units, &factor) || *cursor ||
        number * factor > LARGEST_NUMBER)
        return FAIL(error, "'%s' is not a size; write it like 512KiB or 32MiB", text);
    *size_bytes = llround(number * factor);
    return true;
}

bool count_parse(const char *text, int64_t *count, struct error *error)
{
    const size_t length = strspn(text, DIGITS);
    if (length == 0 || length > 18 || text[length])
        return FAIL(error, "'%s' is not a whole number", text);
    *count = strtoll(text, NULL, 10);
    return true;
}

struct phrase duration_exact(int64_t duration_ms)
{
    struct phrase spelled = phrase_of("%s", duration_ms > 0 ? "" : "0s");
    for (const struct unit *unit = time_units; duration_ms > 0; unit++) {
        if (duration_ms >= unit->factor)
            spelled =
                phrase_of("%s%" PRId64 "%s", spelled.text, duration_ms / unit->factor, unit->name);
        duration_ms %= unit->factor;
    }
    return spelled;
}

struct phrase duration_brief(int64_t duration_ms)
{
    if (duration_ms < 10 * MS_PER_S)
        return phrase_of("%.1fs", floor((double)max_i64(duration_ms, 0) / 100) / 10);
    const int64_t step_ms = duration_ms < MS_PER_HOUR  ? MS_PER_S
                            : duration_ms < MS_PER_DAY ? MS_PER_MINUTE
                                                       : MS_PER_HOUR;
    return duration_exact(duration_ms - duration_ms % step_ms);
}

struct phrase rate_format(struct rate rate)
{
    const struct phrase window = rate.window_ms == MS_PER_S        ? phrase_of("s")
                                 : rate.window_ms == MS_PER_MINUTE ? phrase_of("min")
                                 : rate.window_ms == MS_PER_HOUR   ? phrase_of("h")
                                                                   : duration_exact(rate.window_ms);
    return phrase_of("%" PRId64 "/%s", rate.count, window.text);
}

double rate_per_s(struct rate rate)
{
    return (double)rate.count * MS_PER_S / (double)rate.window_ms;
}

struct phrase count_of(int64_t count, const char *noun)
{
    return phrase_of("%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

struct phrase size_brief(int64_t size_bytes)
{
    static const char *const names[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    double size = (double)size_bytes;
    size_t unit = 0;
    for (; size >= 1024 && unit + 1 < sizeof names / sizeof *names; unit++)
        size /= 1024;
    return phrase_of("%.*f %s", unit > 0, size, names[unit]);
}
