#include "import/sorter.h"

#include "base/heap.h"
#include "base/mem.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    CALLS_PER_RUN = 16384,
    CALLS_PER_READ = 32,
    STATUS_RANGE = 1024,
};

/* A sorted stretch of the file, and the part of it that is in memory. */
struct sorted_run {
    struct heap_node node;
    size_t next, end; /* counted in calls from the start of the file */
    struct sorted_call buffer[CALLS_PER_READ];
};

struct sorter {
    ARRAY(struct sorted_call) batch;
    int fd; /* -1 until the first batch is full */
    size_t written;
    int fault; /* the first errno */
};

static const char *temporary_directory(void)
{
    const char *directory = getenv("TMPDIR");
    return directory && *directory ? directory : P_tmpdir;
}

struct sorter *sorter_new(void)
{
    struct sorter *sorter = mem_zeroed(sizeof *sorter);
    sorter->fd = -1;
    return sorter;
}

void sorter_free(struct sorter *sorter)
{
    if (sorter->fd >= 0)
        close(sorter->fd);
    free(sorter->batch.items);
    free(sorter);
}

/* Within one instant, what got through came before what was rate-limited. */
static int64_t key_of(const struct sorted_call *sorted)
{
    return sorted->call.at_ms * STATUS_RANGE + sorted->call.status;
}

static int compare(const void *a, const void *b)
{
    return (key_of(a) > key_of(b)) - (key_of(a) < key_of(b));
}

static void sort_batch(struct sorter *sorter)
{
    if (sorter->batch.count)
        qsort(sorter->batch.items, sorter->batch.count, sizeof *sorter->batch.items, compare);
}

static void check_transfer(struct sorter *sorter, ssize_t moved, size_t wanted)
{
    if (moved != (ssize_t)wanted && !sorter->fault)
        sorter->fault = moved < 0 ? errno : ENOSPC;
}

static void write_run(struct sorter *sorter)
{
    if (sorter->fd < 0 && !sorter->fault) {
        char *path = mem_format("%s/chatquota-XXXXXX", temporary_directory());
        sorter->fd = mkostemp(path, O_CLOEXEC);
        sorter->fault = sorter->fd < 0 || unlink(path) != 0 ? errno : 0;
        free(path);
    }
    sort_batch(sorter);
    const size_t size = sorter->batch.count * sizeof *sorter->batch.items;
    if (!sorter->fault)
        check_transfer(sorter, write(sorter->fd, sorter->batch.items, size), size);
    sorter->written += sorter->batch.count;
    sorter->batch.count = 0;
}

void sorter_add(struct sorter *sorter, const struct sorted_call *call)
{
    if (sorter->batch.count == CALLS_PER_RUN)
        write_run(sorter);
    *ARRAY_PUSH(&sorter->batch) = *call;
}

/* Puts the run in the heap by its next call, or takes it out if it has no more. */
static void offer_next(struct sorter *sorter, struct heap *heap, struct sorted_run *run)
{
    const size_t left = run->end - run->next;
    if (left && run->next % CALLS_PER_READ == 0) {
        const size_t size = (left < CALLS_PER_READ ? left : CALLS_PER_READ) * sizeof *run->buffer;
        const off_t offset = (off_t)(run->next * sizeof *run->buffer);
        check_transfer(sorter, pread(sorter->fd, run->buffer, size, offset), size);
    }
    if (left)
        heap_set(heap, &run->node, key_of(&run->buffer[run->next % CALLS_PER_READ]));
    else
        heap_remove(heap, &run->node);
}

bool sorter_each(struct sorter *sorter,
                 void (*visit)(void *context, const struct sorted_call *call), void *context,
                 struct error *error)
{
    if (!sorter->written) {
        sort_batch(sorter);
        for (size_t i = 0; i < sorter->batch.count; i++)
            visit(context, &sorter->batch.items[i]);
        return true;
    }

    write_run(sorter);
    const size_t count = (sorter->written + CALLS_PER_RUN - 1) / CALLS_PER_RUN;
    struct sorted_run *runs = mem_zeroed(count * sizeof *runs);
    struct heap heap = {0};
    for (size_t i = 0; i < count; i++) {
        runs[i].next = i * CALLS_PER_RUN;
        runs[i].end = i + 1 < count ? runs[i].next + CALLS_PER_RUN : sorter->written;
        offer_next(sorter, &heap, &runs[i]);
    }
    for (struct heap_node *node; !sorter->fault && (node = heap_first(&heap));) {
        struct sorted_run *run = OWNER_OF(node, struct sorted_run, node);
        visit(context, &run->buffer[run->next++ % CALLS_PER_READ]);
        offer_next(sorter, &heap, run);
    }
    heap_release(&heap);
    free(runs);
    return !sorter->fault || FAIL(error,
                                  "cannot sort the calls in %s: %s; set TMPDIR to a "
                                  "directory with room",
                                  temporary_directory(), strerror(sorter->fault));
}
