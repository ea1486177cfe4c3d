#include "import/log_call.h"

#include "base/clock.h"
#include "import/log_time.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* The years 2001 to 2286, in which epoch seconds have ten digits. */
#define EARLIEST_MS ((int64_t)1000000000000)
#define LATEST_MS (10 * EARLIEST_MS)

enum {
    ZONE_STEP_MS = 15 * MS_PER_MINUTE,
    MAX_ZONE_OFFSET_MS = 14 * MS_PER_HOUR,
};

void log_call_doubt(struct call_reader *reader, enum log_doubt doubt, const char *what)
{
    struct doubt_tally *tally = &reader->findings->doubts[doubt];
    if (tally->count < MAX_LINES_NAMED)
        tally->lines[tally->count] = reader->line;
    if (tally->count++ == 0)
        error_set(&tally->first, "line %" PRId64 "%s%s", reader->line, what ? ": " : "",
                  what ? what : "");
}

static bool scan_time(struct call_reader *reader, const char *text, struct written_time *time)
{
    const char *rest = log_time_scan(&reader->times, text, time);
    return rest && (!*rest || (*rest == ' ' && time->has_zone)) &&
           time->precision > PRECISION_DAY && time->shown_ms >= EARLIEST_MS &&
           time->shown_ms < LATEST_MS;
}

static bool is_a_time(struct call_reader *reader, const char *text)
{
    return scan_time(reader, text, &(struct written_time){0});
}

static bool could_be(struct call_reader *reader, const struct log_value *value,
                     enum log_field field)
{
    const struct field_name *name = value->name;
    if (name->is_place)
        return false;
    return field == FIELD_TIME
               ? is_a_time(reader, value->text)
               : log_status_of(value->text) > 0 && !name->is_amount && !name->ranks[FIELD_LATENCY];
}

#define TIME_FORMAT_EXAMPLE "--time-format '%d.%m.%Y %H:%M:%S'"
#define PATTERN_EXAMPLE "--pattern '^(?<time>\\S+ \\S+) .*(?<url>https:\\S+) .*got (?<status>\\d+)'"

/* Suggests any other column or key that would do, and the flags that suit any log. */
static void find_cure(struct call_reader *reader, const struct log_entry *entry,
                      enum log_field field)
{
    struct error *cure = &reader->findings->cure;
    if (reader->by_pattern) {
        if (field == FIELD_TIME && !reader->times.format)
            error_set(cure, "; say how the time is written, as in %s", TIME_FORMAT_EXAMPLE);
        return;
    }
    const struct log_value *other = entry->values, *end = other + entry->count;
    while (other < end && !could_be(reader, other, field))
        other++;
    const bool is_text = reader->used[FIELD_URL] && reader->used[FIELD_URL]->name->is_place;
    const bool has_names = other < end || !is_text;
    const char *word = log_field_word(field);
    if (has_names)
        error_set(cure, "; if a column or key holds the %s, name it with --field %s=%s", word, word,
                  other < end ? log_quotable(other->name->text).text : "NAME");
    error_set(cure,
              "%s; %ssay where the fields are, as in %s, and if need be how the time is written, "
              "as in %s",
              cure->message, has_names ? "or " : "", PATTERN_EXAMPLE, TIME_FORMAT_EXAMPLE);
}

/* Says what is wrong with the field. */
static enum entry_reading explain(struct call_reader *reader, const struct log_entry *entry,
                                  enum log_field field, const char *best, struct error *why)
{
    const char *kind = field != FIELD_TIME ? "an HTTP status"
                       : reader->times.format
                           ? "a time as --time-format gives it"
                           : "a time like 2026-03-01T14:05:00Z, or epoch seconds";
    if (best)
        error_set(why, "'%s' is not %s", log_quotable(best).text, kind);
    else
        error_set(why, "it has no %s", log_field_word(field));
    if (!reader->findings->doubts[DOUBT_UNREADABLE].count)
        find_cure(reader, entry, field);
    return ENTRY_UNREADABLE;
}

/* A zero counts only under the best name, since many a "code" is 0 when all is well. */
static const struct log_value *choose_status(const struct log_entry *entry, int16_t *status)
{
    const struct log_value *best = log_entry_next(entry, FIELD_STATUS, NULL);
    for (const struct log_value *value = best; value;
         value = log_entry_next(entry, FIELD_STATUS, value))
        if ((*status = (int16_t)log_status_of(value->text)) > 0)
            return value;
    *status = 0;
    return best && log_status_of(best->text) == 0 ? best : NULL;
}

static void check_other_statuses(struct call_reader *reader, const struct log_entry *entry,
                                 int status)
{
    const struct log_value *taken = reader->used[FIELD_STATUS];
    for (const struct log_value *other = taken;
         (other = log_entry_next(entry, FIELD_STATUS, other));) {
        const int its = log_status_of(other->text);
        if (its > 0 && its != status) {
            struct error both;
            error_set(&both, "%d from %s was taken, not %d from %s", status,
                      log_quotable(taken->name->text).text, its,
                      log_quotable(other->name->text).text);
            log_call_doubt(reader, DOUBT_TWO_STATUSES, both.message);
            return;
        }
    }
}

static bool read_time(struct call_reader *reader, const struct log_value *value,
                      const struct log_value *date, struct written_time *time)
{
    const bool read =
        scan_time(reader, value->text, time) ||
        (date && scan_time(reader, phrase_of("%s %s", date->text, value->text).text, time));
    time->has_zone |= value->name->is_utc || (date && date->name->is_utc);
    return read;
}

/* Another time of the same moment, such as a wrapper's, may have the zone or the milliseconds. */
static void refine_time(struct call_reader *reader, const struct log_entry *entry,
                        struct written_time *time)
{
    const struct log_value *value = reader->used[FIELD_TIME];
    while ((!time->has_zone || time->precision < PRECISION_FRACTION) &&
           (value = log_entry_next(entry, FIELD_TIME, value))) {
        struct written_time other;
        if (!read_time(reader, value, NULL, &other) || other.ambiguous || other.year_assumed)
            continue;
        const int64_t other_ms = timestamp_instant(&reader->times.usual, &other);
        const int64_t ahead_ms = time->shown_ms - other_ms;
        const int64_t offset_ms = llround((double)ahead_ms / ZONE_STEP_MS) * ZONE_STEP_MS;
        if (!time->has_zone && other.has_zone && llabs(offset_ms) <= MAX_ZONE_OFFSET_MS &&
            llabs(ahead_ms - offset_ms) < MS_PER_MINUTE) {
            time->has_zone = true;
            time->offset_s = (int32_t)(offset_ms / MS_PER_S);
        }
        const int64_t step_ms = time->precision == PRECISION_MINUTE ? MS_PER_MINUTE : MS_PER_S;
        if (other.precision > time->precision && other.has_zone >= time->has_zone &&
            other_ms / step_ms == timestamp_instant(&reader->times.usual, time) / step_ms) {
            *time = other;
            reader->used[FIELD_TIME] = value;
        }
    }
}

static enum entry_reading choose_time(struct call_reader *reader, const struct log_entry *entry,
                                      struct written_time *time, struct error *why)
{
    const struct log_value *date = reader->used[FIELD_DATE] =
        log_entry_next(entry, FIELD_DATE, NULL);
    const struct log_value *best = log_entry_next(entry, FIELD_TIME, NULL), *value = best;
    const char *ambiguous = NULL;
    for (; value; value = log_entry_next(entry, FIELD_TIME, value)) {
        /* A whole time under "date" is better than one under "last_seen_time". */
        if (value->name->ranks[FIELD_TIME] < RANK_NAMED && date && is_a_time(reader, date->text))
            break;
        if (!read_time(reader, value, date, time))
            continue;
        if (!time->ambiguous) {
            reader->used[FIELD_TIME] = value;
            refine_time(reader, entry, time);
            return ENTRY_CALL;
        }
        ambiguous = date && !is_a_time(reader, value->text) ? date->text : value->text;
    }
    /* Beside a time of day, a date's own time is only a spreadsheet's midnight. */
    const bool has_time_of_day = best && strchr(best->text, ':') && best != value;
    if (!ambiguous && date && !has_time_of_day && read_time(reader, date, NULL, time)) {
        if (!time->ambiguous)
            return ENTRY_CALL;
        ambiguous = date->text;
    }
    if (!ambiguous && date && best)
        return explain(reader, entry, FIELD_TIME, phrase_of("%s %s", date->text, best->text).text,
                       why);
    if (!ambiguous)
        return explain(reader, entry, FIELD_TIME,
                       best   ? best->text
                       : date ? date->text
                              : NULL,
                       why);
    error_set(why,
              "the date '%s' is ambiguous: the day or the month could come first; say which with "
              "--date-order dmy or --date-order mdy",
              log_quotable(ambiguous).text);
    return ENTRY_AMBIGUOUS;
}

/* Gives the name's place among those taken for the field, or -1 if they are too many. */
static int note_taken(struct call_reader *reader, enum log_field field)
{
    struct names_taken *taken = &reader->findings->taken[field];
    const char *name = reader->used[field]->name->text;
    size_t i = 0;
    while (i < taken->count && strncmp(taken->names[i].text, name, sizeof(struct phrase) - 1) != 0)
        i++;
    if (i == MAX_NAMES_TAKEN)
        return -1;
    if (i == taken->count)
        taken->names[taken->count++] = phrase_of("%s", name);
    return (int)i;
}

static void choose_latency(struct call_reader *reader, const struct log_entry *entry,
                           struct logged_call *call)
{
    const struct log_value *bad = NULL;
    enum latency_reading why = LATENCY_UNREADABLE;
    call->latency_name = -1;
    VALUE_EACH (value, entry, FIELD_LATENCY) {
        const bool may_be_time = value->name->ranks[FIELD_TIME] != 0;
        if (may_be_time && (value == reader->used[FIELD_TIME] || is_a_time(reader, value->text)))
            continue;
        const enum latency_reading reading = log_latency_read(entry, value, &call->latency);
        if (reading == LATENCY_IN_MS || reading == LATENCY_NO_UNIT) {
            reader->used[FIELD_LATENCY] = value;
            const int name = note_taken(reader, FIELD_LATENCY);
            if (reading == LATENCY_IN_MS)
                return;
            if (name >= 0) {
                latency_sizes_add(&reader->findings->sizes[name], call->latency);
                call->latency_name = (int8_t)name;
                return;
            }
        }
        if (!bad && !(may_be_time && strchr(value->text, ':'))) {
            bad = value;
            why = reading;
        }
    }
    call->latency = -1;
    if (bad) {
        struct error what;
        error_set(&what, "'%s' %s", log_quotable(bad->text).text,
                  why == LATENCY_AMBIGUOUS
                      ? "is ambiguous: its dot may be a decimal point or may part thousands"
                      : "is not a latency like 80ms or 0.08s, of under an hour");
        log_call_doubt(reader, DOUBT_LATENCY, what.message);
    }
}

/* Whether it has a combining accent, a combining mark of kana, or a lone vowel of Hangul. */
static bool has_split_accent(const struct log_value *value)
{
    static const char *const starts[] = {"\xCC", "\u3099", "\u309A", "\xE1\x85"};
    for (size_t i = 0; value && i < COUNT_OF(starts); i++)
        if (strstr(value->text, starts[i]))
            return true;
    return false;
}

static void note_findings(struct call_reader *reader, const struct written_time *time)
{
    for (enum log_field field = 0; field < FIELD_LATENCY; field++)
        if (reader->used[field])
            note_taken(reader, field);
    const struct log_value *status = reader->used[FIELD_STATUS];
    if (status->name->ranks[FIELD_STATUS] == RANK_GUESS)
        log_call_doubt(reader, DOUBT_GUESSED_STATUS, log_quotable(status->text).text);
    if (has_split_accent(reader->used[FIELD_PROJECT]) ||
        has_split_accent(reader->used[FIELD_SPACE]))
        log_call_doubt(reader, DOUBT_SPLIT_ACCENTS, NULL);
    if (!time->has_zone)
        log_call_doubt(reader, DOUBT_LOCAL_TIME, NULL);
    if (time->year_assumed)
        log_call_doubt(reader, DOUBT_YEAR, NULL);
    if (time->precision < PRECISION_SECOND)
        log_call_doubt(reader, DOUBT_COARSE_TIME, NULL);
    if (*reader->ids.note.message && !reader->findings->doubts[DOUBT_SPACE_NAMES].count)
        log_call_doubt(reader, DOUBT_SPACE_NAMES, reader->ids.note.message);
}

enum entry_reading log_call_read(struct call_reader *reader, const struct log_entry *entry,
                                 struct logged_call *call, struct error *why)
{
    memset(reader->used, 0, sizeof reader->used);
    if (!reader->findings->doubts[DOUBT_UNREADABLE].count)
        *reader->findings->cure.message = '\0';
    switch (log_request_read(entry, &reader->ids, call, reader->used)) {
    case REQUEST_CHAT:
        break;
    case REQUEST_NONE:
        return ENTRY_NO_REQUEST;
    case REQUEST_OTHER:
        return ENTRY_OTHER_REQUEST;
    case REQUEST_INVALID:
        error_set(why, "its path is not one that Chat takes; if a column or key holds the space, "
                       "name it with --field space=NAME");
        return ENTRY_UNREADABLE;
    }
    if (!(reader->used[FIELD_STATUS] = choose_status(entry, &call->status))) {
        const struct log_value *best = log_entry_next(entry, FIELD_STATUS, NULL);
        return explain(reader, entry, FIELD_STATUS, best ? best->text : NULL, why);
    }
    struct written_time time = {0};
    const enum entry_reading reading = choose_time(reader, entry, &time, why);
    if (reading != ENTRY_CALL)
        return reading;

    call->at_ms = timestamp_instant(&reader->times.usual, &time);
    call->is_coarse = time.precision < PRECISION_SECOND;
    reader->findings->replies += call->status != 0;
    check_other_statuses(reader, entry, call->status);
    choose_latency(reader, entry, call);
    note_findings(reader, &time);
    return ENTRY_CALL;
}

int32_t log_call_latency_ms(const struct logged_call *call, const struct log_findings *findings)
{
    const double unit_ms =
        call->latency_name < 0 ? 1 : latency_sizes_unit_ms(&findings->sizes[call->latency_name]);
    const double latency_ms = call->latency * unit_ms;
    return unit_ms > 0 && latency_ms >= 0 && latency_ms < MS_PER_HOUR ? (int32_t)lround(latency_ms)
                                                                      : -1;
}
