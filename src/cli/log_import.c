#include "cli/log_import.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/timestamp.h"
#include "cli/output.h"
#include "import/import.h"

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

/* An existing database is opened first, so that a wrong one is refused before the long part. */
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

static void print_log(const struct imported_log *log)
{
    const struct log_summary *summary = &log->summary;
    if (log->known_calls == summary->calls) {
        output_line("%s: already imported, so it adds nothing", log->path);
        return;
    }
    const struct phrase skipped =
        phrase_of("; skipped %s that %s", count_of(summary->not_chat, "line").text,
                  summary->not_chat == 1 ? "is not a Chat call" : "are not Chat calls");
    const struct phrase known =
        phrase_of(", after %s imported before", count_of(log->known_calls, "call").text);
    output_line("%s: imported %s (%s)%s%s", log->path,
                count_of(summary->calls - log->known_calls, "call").text, summary->format,
                log->known_calls ? known.text : "", summary->not_chat ? skipped.text : "");
    if (summary->unreadable)
        log_line(LOG_LEVEL_WARNING, "%s: skipped %s that could not be read; the first is at %s",
                 log->path, count_of(summary->unreadable, "Chat call").text,
                 summary->first_unreadable.message);
    if (summary->took_as_local)
        log_line(LOG_LEVEL_WARNING,
                 "%s: times with no zone were taken as local (%s); set TZ if they are not",
                 log->path, timestamp_local(clock_wall_ms(), "%Z").text);
}

enum exit_status log_import(const struct invocation *invocation, const char *db_path,
                            struct store **store, struct error *error)
{
    enum date_order order;
    *store = NULL;
    if (!read_date_order(invocation_flag(invocation, "date-order"), &order, error))
        return EXIT_USAGE;
    struct imported_log *logs = mem_zeroed(invocation->operands.count * sizeof *logs);
    struct import *import = import_new(order, show_progress);
    const bool imported = run_import(invocation, import, db_path, logs, store, error);
    import_free(import);
    if (isatty(STDERR_FILENO))
        fputs(CLEAR_LINE, stderr);
    for (size_t i = 0; imported && i < invocation->operands.count; i++)
        print_log(&logs[i]);
    free(logs);
    if (imported)
        return EXIT_DONE;
    store_close(*store);
    *store = NULL;
    if (strcmp(db_path, STORE_TEMPORARY) != 0)
        error_set(error, "%s. Nothing was imported", error->message);
    return EXIT_FAILED;
}
