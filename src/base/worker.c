#include "base/worker.h"

#include "base/mem.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

struct worker {
    void (*work)(void *context);
    void (*done)(void *context);
    void *context;
    pthread_t thread;
    sem_t started;
    struct event *finished;
    int finished_fd;
    bool busy;
    atomic_bool quitting;
};

static void *run_jobs(void *context)
{
    struct worker *worker = context;
    for (;;) {
        if (sem_wait(&worker->started) != 0)
            continue;
        if (worker->quitting)
            return NULL;
        worker->work(worker->context);
        eventfd_write(worker->finished_fd, 1);
    }
}

static void on_finished(evutil_socket_t fd, short what, void *context)
{
    (void)what;
    struct worker *worker = context;
    eventfd_t count;
    if (eventfd_read(fd, &count) == 0) {
        worker->busy = false;
        worker->done(worker->context);
    }
}

struct worker *worker_new(struct event_base *base, void (*work)(void *context),
                          void (*done)(void *context), void *context, struct error *error)
{
    struct worker *worker = mem_zeroed(sizeof *worker);
    worker->work = work;
    worker->done = done;
    worker->context = context;
    sem_init(&worker->started, 0, 0);
    const int fd = worker->finished_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    const int cause = fd < 0 ? errno : pthread_create(&worker->thread, NULL, run_jobs, worker);
    if (cause) {
        error_set(error, "cannot start a thread: %s", strerror(cause));
        if (fd >= 0)
            close(fd);
        free(worker);
        return NULL;
    }
    worker->finished = event_new(base, fd, EV_READ | EV_PERSIST, on_finished, worker);
    event_add(worker->finished, NULL);
    return worker;
}

void worker_free(struct worker *worker)
{
    if (!worker)
        return;
    worker->quitting = true;
    sem_post(&worker->started);
    pthread_join(worker->thread, NULL);
    event_free(worker->finished);
    close(worker->finished_fd);
    sem_destroy(&worker->started);
    free(worker);
}

bool worker_is_busy(const struct worker *worker)
{
    return worker->busy;
}

void worker_start(struct worker *worker)
{
    worker->busy = true;
    sem_post(&worker->started);
}
