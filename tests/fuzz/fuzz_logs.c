/* Input: a log to import, in any format. */
#include "fuzz.h"

#include "import/log.h"

#include <unistd.h>

static void check_call(void *count, const struct logged_call *call,
                       const struct log_value *const used[FIELD_COUNT])
{
    assert(used[FIELD_STATUS]);
    const struct place *place = &call->facts.place;
    assert(name_is_valid(TARGET_PROJECT, place->project));
    assert(!place->space[0] || name_is_valid(TARGET_SPACE, place->space));
    assert(call->at_ms >= 0 && call->latency >= -1);
    assert(call->status >= 0 && call->status <= 999);
    ++*(int64_t *)count;
}

static void ignore_start(void *context, const char *text, size_t size)
{
    (void)context, (void)text, (void)size;
}

static void ignore_progress(void *context, double share)
{
    (void)context, (void)share;
}

void fuzz(char *input, size_t size)
{
    struct phrase path;
    const int file = fuzz_file(input, size, &path);
    int64_t count = 0;
    const struct log_listener listener = {ignore_start, check_call, ignore_progress, &count};
    struct log_summary summary;
    struct error error;
    if (log_read(path.text, &(struct log_options){.order = (enum date_order)(size % 3)}, &listener,
                 &summary, &error))
        assert(count > 0 && summary.calls == count);
    else
        assert(strstr(error.message, path.text));
    close(file);
}
