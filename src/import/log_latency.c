#include "import/log_latency.h"

#include "base/clock.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#define DIGITS "0123456789"

/* Gives what follows a mark that only ever parts thousands, or NULL. */
static const char *after_thousands_mark(const char *text)
{
    static const char *const marks[] = {" ", "'", "\u202F", "\u2019"};
    for (size_t i = 0; i < COUNT_OF(marks); i++) {
        const char *rest = text_after(text, marks[i]);
        if (rest && strspn(rest, DIGITS) == 3)
            return rest;
    }
    return NULL;
}

/* Leaves out whatever parts thousands, and makes a decimal comma a point. */
static struct phrase in_c_spelling(const char *text, bool comma_groups)
{
    const char *comma = strchr(text, ','), *dot = strchr(text, '.');
    char grouping = 0;
    if (comma && dot)
        grouping = comma < dot ? ',' : '.';
    else if (comma && (comma_groups || comma != strrchr(text, ',')))
        grouping = ',';
    else if (dot != strrchr(text, '.'))
        grouping = '.';

    struct phrase plain;
    size_t length = 0;
    while (*text && length < sizeof plain.text - 1) {
        const char *rest = isdigit((unsigned char)*text) ? NULL : after_thousands_mark(text);
        if (*text == grouping && strspn(text + 1, DIGITS) == 3)
            rest = text + 1;
        if (!rest)
            plain.text[length++] = (char)(*text == ',' ? '.' : *text);
        text = rest ? rest : text + 1;
    }
    plain.text[length] = '\0';
    return plain;
}

/* No call to Chat takes 1.280 ms, and where commas are decimal none takes 12.800 ms either. */
static bool may_be_thousands(const char *text, bool dots_may_group)
{
    const size_t digits = strspn(text, DIGITS);
    return *text != '0' && digits >= 1 && digits <= (dots_may_group ? 3 : 1) &&
           text[digits] == '.' && strspn(text + digits + 1, DIGITS) == 3 && !text[digits + 4];
}

enum latency_reading log_latency_read(const struct log_entry *entry, const struct log_value *value,
                                      double *latency)
{
    double unit_ms = value->name->unit_ms;
    const bool in_small_unit = unit_ms > 0 && unit_ms < MS_PER_S;
    if (in_small_unit && may_be_thousands(value->text, entry->dots_may_group))
        return LATENCY_AMBIGUOUS;
    const bool comma_groups = *value->text != '0' && (in_small_unit || strstr(value->text, "ms"));
    const struct phrase plain = in_c_spelling(value->text, comma_groups);
    if (!isdigit((unsigned char)plain.text[*plain.text == '.']))
        return LATENCY_UNREADABLE;

    char *unit;
    *latency = strtod(plain.text, &unit);
    if (*unit == 'm' && isdigit((unsigned char)unit[1])) /* Go's 1m2.5s */
        *latency = *latency * 60 + strtod(unit + 1, &unit);
    unit += strspn(unit, " ");
    if (*unit && (unit_ms = log_unit_ms(unit)) <= 0)
        return LATENCY_UNREADABLE;
    if (unit_ms <= 0)
        return isfinite(*latency) ? LATENCY_NO_UNIT : LATENCY_UNREADABLE;
    *latency *= unit_ms;
    return *latency < MS_PER_HOUR ? LATENCY_IN_MS : LATENCY_UNREADABLE;
}

void latency_sizes_add(struct latency_sizes *sizes, double latency)
{
    if (latency > 0) {
        sizes->sum_of_logarithms += log(latency);
        sizes->count++;
        sizes->has_fractions |= latency != floor(latency);
    }
}

double latency_sizes_unit_ms(const struct latency_sizes *sizes)
{
    /* Units are a thousandfold apart, and calls differ far less. Timeouts fill the gaps. */
    static const struct {
        double below, unit_ms;
    } ranges[] = {{15e3, 1}, {65e3, 0}, {15e6, 1e-3}, {INFINITY, 1e-6}};
    const double typical = sizes->count ? exp(sizes->sum_of_logarithms / (double)sizes->count) : 0;
    if (sizes->has_fractions && typical < 35)
        return typical < 1 ? MS_PER_S : 0;
    size_t i = 0;
    while (i + 1 < COUNT_OF(ranges) && typical >= ranges[i].below)
        i++;
    return ranges[i].unit_ms;
}
