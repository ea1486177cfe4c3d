#include "import/log_time.h"

#include "base/clock.h"
#include "base/mem.h"
#include "import/time_format.h"

#include <string.h>

enum {
    SEVERAL_ZONES = -1,
};

static const struct zone_name {
    const char *name;
    int offset_min;
} zone_names[] = {
    {"Z", 0},
    {"UTC", 0},
    {"GMT", 0},
    {"PST", -480},
    {"PDT", -420},
    {"MST", -420},
    {"MDT", -360},
    {"EST", -300},
    {"EDT", -240},
    {"WET", 0},
    {"WEST", 60},
    {"CET", 60},
    {"CEST", 120},
    {"EET", 120},
    {"EEST", 180},
    {"MSK", 180},
    {"HKT", 480},
    {"SGT", 480},
    {"JST", 540},
    {"KST", 540},
    {"AEST", 600},
    {"AEDT", 660},
    {"NZST", 720},
    {"NZDT", 780},
    {"CST", SEVERAL_ZONES},
    {"CDT", SEVERAL_ZONES},
    {"IST", SEVERAL_ZONES},
    {"BST", SEVERAL_ZONES},
    {"AST", SEVERAL_ZONES},
};

/* The local zone has the first claim on its own abbreviation. */
static void apply_zone(struct time_reader *reader, const struct zone_name *zone,
                       struct written_time *time)
{
    const int64_t local_ms = timestamp_instant(reader, time);
    const bool is_local = strcmp(timestamp_local(local_ms, "%Z").text, zone->name) == 0;
    time->has_zone = is_local || zone->offset_min != SEVERAL_ZONES;
    if (time->has_zone)
        time->offset_s =
            is_local ? (int32_t)((time->shown_ms - local_ms) / MS_PER_S) : zone->offset_min * 60;
}

/* Gives what follows the zone's name, or NULL if the text starts with none. */
static const char *read_zone(struct time_reader *reader, const char *text,
                             struct written_time *time)
{
    for (size_t i = 0; i < COUNT_OF(zone_names); i++) {
        const char *end = text_after(text, zone_names[i].name);
        if (end && strchr(" \t]),:|\"", *end)) {
            apply_zone(reader, &zone_names[i], time);
            return end;
        }
    }
    return NULL;
}

const char *log_time_scan(struct log_times *times, const char *text, struct written_time *time)
{
    const char *zone = NULL;
    const char *rest = times->format ? time_format_scan(times->format, text, time, &zone)
                                     : timestamp_scan(&times->usual, text, time);
    if (rest && zone && !time->has_zone)
        read_zone(&times->usual, zone, time);
    if (!rest || *rest != ' ' || time->has_zone)
        return rest;
    const char *after_zone = read_zone(&times->usual, rest + 1, time);
    return after_zone ? after_zone : rest;
}
