#include "cli/log_import.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "cli/output.h"
#include "import/import.h"
#include "import/log_pattern.h"
#include "import/time_format.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define CLEAR_LINE "\r\033[K"

static void show_progress(const char *task, double share)
{
    if (isatty(STDERR_FILENO))
        fprintf(stderr, CLEAR_LINE "%s %3.0f%%", task, share * 100);
}

static bool read_date_order(const char *text, enum date_order *order, struct error *error)
{
    *order = !text                      ? DATE_ORDER_UNKNOWN
             : strcmp(text, "dmy") == 0 ? DATE_ORDER_DAY_FIRST
                                        : DATE_ORDER_MONTH_FIRST;
    return *order != DATE_ORDER_MONTH_FIRST || strcmp(text, "mdy") == 0 ||
           FAIL(error, "--date-order: '%s' is not dmy (day first) or mdy (month first)", text);
}

static void release_options(struct log_options *options)
{
    free(options->fields.list.items);
    pattern_free(options->pattern);
}

/* Release the options whatever the result. */
static bool read_options(const struct invocation *invocation, struct log_options *options,
                         struct error *error)
{
    for (size_t i = 0; i < invocation->flags.count; i++) {
        const struct given_flag *given = &invocation->flags.items[i];
        if (strcmp(given->flag->name, "field") == 0 &&
            !log_field_choose(given->value, &options->fields, error))
            return false;
    }
    const char *pattern = invocation_flag(invocation, "pattern");
    const char *order = invocation_flag(invocation, "date-order");
    options->time_format = invocation_flag(invocation, "time-format");
    if (order && options->time_format)
        return FAIL(error, "--time-format gives the order of a date; leave out --date-order");
    return (!pattern || (options->pattern = log_pattern_new(pattern, error))) &&
           (!options->time_format || time_format_check(options->time_format, error)) &&
           read_date_order(order, &options->order, error);
}

/* An existing database is opened first, so that a wrong path fails before the logs are read. */
static bool run_import(const struct invocation *invocation, struct import *import,
                       const char *db_path, struct imported_log *logs, struct store **store,
                       struct error *error)
{
    if (access(db_path, F_OK) == 0 && !((*store = store_create(db_path, ORIGIN_IMPORT, error)) &&
                                        import_recall(import, *store, error)))
        return false;
    for (size_t i = 0; i < invocation->operands.count; i++) {
        logs[i].path = invocation->operands.items[i];
        if (!import_read(import, &logs[i], error))
            return false;
    }
    if (*store)
        return import_record(import, *store, invocation->config, error);

    *store = store_create(db_path, ORIGIN_IMPORT, error);
    if (!*store || import_record(import, *store, invocation->config, error))
        return *store != NULL;
    unlink(db_path);
    return false;
}

/* A list in a sentence. Initialise with {0}. */
struct listing {
    char text[1024];
};

static void list_add(struct listing *listing, const char *joint, const char *item)
{
    const size_t length = strlen(listing->text);
    snprintf(listing->text + length, sizeof listing->text - length, "%s%s", length ? joint : "",
             item);
}

static const char *unit_taken(const struct latency_sizes *sizes)
{
    const double unit_ms = latency_sizes_unit_ms(sizes);
    return !sizes->count    ? ""
           : unit_ms > 1    ? " (as seconds, by its size)"
           : unit_ms == 1   ? " (as milliseconds, by its size)"
           : unit_ms > 1e-4 ? " (as microseconds, by its size)"
           : unit_ms > 0    ? " (as nanoseconds, by its size)"
                            : " (left out)";
}

static void print_fields(const struct log_findings *findings)
{
    struct listing fields = {""};
    for (enum log_field field = 0; field < FIELD_COUNT; field++) {
        const struct names_taken *taken = &findings->taken[field];
        for (size_t i = 0; i < taken->count; i++) {
            list_add(&fields, i ? " " : ", ",
                     i ? "or" : phrase_of("%s from", log_field_word(field)).text);
            list_add(&fields, " ", log_quotable(taken->names[i].text).text);
            list_add(&fields, "", field == FIELD_LATENCY ? unit_taken(&findings->sizes[i]) : "");
        }
    }
    output_line("  took %s%s", fields.text,
                findings->taken[FIELD_METHOD].count ? "" : "; with no method, all are POST");
}

static struct listing other_lines(const struct doubt_tally *tally)
{
    struct listing lines = {""};
    if (tally->count > 1)
        list_add(&lines, "", tally->count > 2 ? "; also lines" : "; also line");
    for (int64_t i = 1; i < tally->count && i < MAX_LINES_NAMED; i++)
        list_add(&lines, i > 1 ? ", " : " ", phrase_of("%" PRId64, tally->lines[i]).text);
    if (tally->count > MAX_LINES_NAMED)
        list_add(&lines, " ", "and more");
    return lines;
}

static void print_doubts(const struct imported_log *log, const struct log_options *options)
{
    static const struct {
        const char *before, *noun, *after; /* no noun if the count does not matter */
    } wordings[DOUBT_COUNT] = {
        [DOUBT_UNREADABLE] = {"skipped ", "Chat call", " that could not be read"},
        [DOUBT_TUNNEL] = {"skipped ", "tunnel",
                          " to Chat (CONNECT), since a tunnel hides the space and the status"},
        [DOUBT_YEAR] = {"took ", "date", " with no year to be in the last twelve months"},
        [DOUBT_COARSE_TIME] = {"the times of ", "call",
                               " have no seconds, which is too coarse to name a cause; export the "
                               "log again with seconds"},
        [DOUBT_GUESSED_STATUS] = {"guessed the status of ", "call",
                                  " from the only number like one in its line"},
        [DOUBT_SPLIT_ACCENTS] = {"a name in ", "call",
                                 " has its accents as separate characters (NFD), and counts apart "
                                 "from the same name without; 'uconv -x nfc' makes them one"},
        [DOUBT_TWO_STATUSES] = {"two statuses differ in ", "call",
                                "; choose one with --field status=NAME"},
        [DOUBT_LATENCY] = {"left out the latency of ", "call", ""},
        [DOUBT_SPACE_NAMES] = {"spaces have names and not ids, so ids were made from the names",
                               NULL,
                               "; if a column or key has the ids, name it with --field space=NAME"},
    };
    const struct log_findings *findings = &log->summary.findings;
    for (enum log_doubt doubt = 0; doubt < DOUBT_COUNT; doubt++) {
        const struct doubt_tally *tally = &findings->doubts[doubt];
        const char *noun = wordings[doubt].noun;
        if (tally->count && wordings[doubt].before)
            log_line(LOG_LEVEL_WARNING, "%s: %s%s%s; the first is at %s%s", log->path,
                     wordings[doubt].before, noun ? count_of(tally->count, noun).text : "",
                     wordings[doubt].after, tally->first.message, other_lines(tally).text);
    }
    if (*findings->cure.message && !options->pattern)
        log_line(LOG_LEVEL_WARNING,
                 "%s: --pattern and --time-format can say where a skipped line has its fields; a "
                 "line that matches with no status had no reply. Import into a new database",
                 log->path);
    if (findings->doubts[DOUBT_LOCAL_TIME].count)
        log_line(LOG_LEVEL_WARNING,
                 "%s: times with no zone were taken as local (%s), as were any marked like CST or "
                 "IST, which may mean several zones; set TZ if they are not",
                 log->path, timestamp_local(clock_wall_ms(), "%Z").text);
    if (!findings->replies)
        log_line(LOG_LEVEL_WARNING,
                 "%s: every status is 0, which means no reply; if that is not the HTTP status, "
                 "import into a new database with %s",
                 log->path,
                 options->pattern ? "a --pattern whose group status finds it"
                                  : "--field status=NAME");
    for (size_t i = 0; i < MAX_NAMES_TAKEN; i++)
        if (latency_sizes_unit_ms(&findings->sizes[i]) <= 0)
            log_line(LOG_LEVEL_WARNING,
                     "%s: left out the latencies, whose unit their size does not settle; give it "
                     "with --field latency=%s:UNIT, where UNIT is s, ms, us or ns",
                     log->path, log_quotable(findings->taken[FIELD_LATENCY].names[i].text).text);
}

static void print_log(const struct imported_log *log, const struct log_options *options)
{
    static const char *const format_names[FORMAT_COUNT] = {"text", "access log", "JSON", "CSV"};
    const struct log_summary *summary = &log->summary;
    const int64_t known_calls = log->identity.known_calls;
    if (known_calls == summary->calls) {
        output_line("%s: already imported, so it adds nothing", log->path);
        return;
    }
    struct listing formats = {""};
    for (enum log_format format = 0; format < FORMAT_COUNT; format++)
        if (summary->formats[format])
            list_add(&formats, " and ", format_names[format]);
    const struct phrase skipped =
        phrase_of("; skipped %s that %s", count_of(summary->not_chat, "line").text,
                  summary->not_chat == 1 ? "is not a Chat call" : "are not Chat calls");
    const struct phrase known =
        phrase_of(", after %s imported before", count_of(known_calls, "call").text);
    output_line("%s: imported %s (%s)%s%s", log->path,
                count_of(summary->calls - known_calls, "call").text, formats.text,
                known_calls ? known.text : "", summary->not_chat ? skipped.text : "");
    print_fields(&summary->findings);
    print_doubts(log, options);
}

enum exit_status log_import(const struct invocation *invocation, const char *db_path,
                            struct store **store, struct error *error)
{
    struct log_options options = {0};
    *store = NULL;
    if (!read_options(invocation, &options, error)) {
        release_options(&options);
        return EXIT_USAGE;
    }
    struct imported_log *logs = mem_zeroed(invocation->operands.count * sizeof *logs);
    struct import *import = import_new(&options, show_progress, error);
    const bool imported = import && run_import(invocation, import, db_path, logs, store, error);
    import_free(import);
    if (isatty(STDERR_FILENO))
        fputs(CLEAR_LINE, stderr);
    for (size_t i = 0; imported && i < invocation->operands.count; i++)
        print_log(&logs[i], &options);
    release_options(&options);
    free(logs);
    if (imported)
        return EXIT_DONE;
    store_close(*store);
    *store = NULL;
    if (strcmp(db_path, STORE_TEMPORARY) != 0)
        error_set(error, "%s. Nothing was imported", error->message);
    return EXIT_FAILED;
}
