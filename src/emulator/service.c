#include "emulator/service.h"

#include "base/map.h"
#include "emulator/enforcer.h"
#include "emulator/shapes.h"

#include <stdlib.h>

enum {
    /* Past this, the oldest requestId is forgotten: some 50,000 short messages ago. */
    MAX_REMEMBERED_BYTES = 32 * 1024 * 1024,
    BOOKKEEPING_BYTES = 200,
};

/* The first answer to a requestId. */
struct memory {
    char *key, *body;
};

struct service {
    struct enforcer *enforcer;
    int64_t carried_out;
    struct map memories;
    size_t remembered_bytes;
};

struct service *service_new(const struct behaviour *behaviour)
{
    struct service *service = mem_zeroed(sizeof *service);
    service->enforcer = enforcer_new(behaviour);
    return service;
}

static void free_memory(void *value)
{
    struct memory *memory = value;
    free(memory->key);
    free(memory->body);
    free(memory);
}

void service_free(struct service *service)
{
    map_clear(&service->memories, free_memory);
    enforcer_free(service->enforcer);
    free(service);
}

static size_t bytes_of(const struct memory *memory)
{
    return BOOKKEEPING_BYTES + 2 * strlen(memory->key) + strlen(memory->body);
}

static void remember(struct service *service, const char *key, const char *body)
{
    struct memory *memory = mem_zeroed(sizeof *memory);
    *memory = (struct memory){mem_text(key), mem_text(body)};
    map_put_text(&service->memories, key, memory);
    service->remembered_bytes += bytes_of(memory);

    MAP_EACH (memory, &service->memories) {
        if (service->remembered_bytes <= MAX_REMEMBERED_BYTES)
            break;
        service->remembered_bytes -= bytes_of(memory);
        map_remove(&service->memories, memory->key, strlen(memory->key));
        free_memory(memory);
    }
}

static struct emulated_reply carry_out(struct service *service,
                                       const struct emulated_request *arrival)
{
    if (!arrival->request_id)
        return shape_success(arrival, ++service->carried_out);

    char *key = mem_format("%s\n%s\n%s", arrival->credentials, arrival->path, arrival->request_id);
    const struct memory *memory = map_get_text(&service->memories, key);
    const struct emulated_reply answer = memory ? shape_json(200, mem_text(memory->body))
                                                : shape_success(arrival, ++service->carried_out);
    if (!memory)
        remember(service, key, answer.body);
    free(key);
    return answer;
}

struct emulated_reply service_answer(struct service *service,
                                     const struct emulated_request *arrival, enum fault fault,
                                     int64_t now_us)
{
    switch (fault) {
    case FAULT_INTERNAL:
        return shape_error(500, "Internal error encountered.");
    case FAULT_UNAVAILABLE:
        return shape_error(503, "The service is currently unavailable.");
    case FAULT_RATE_LIMIT:
        return shape_rate_limit(QUOTA_NONE, "");
    case FAULT_RESET:
    case FAULT_HANG:
        return (struct emulated_reply){0};
    default:
        break;
    }

    enum quota full;
    struct emulated_reply answer = enforcer_admit(service->enforcer, &arrival->facts, now_us, &full)
                                       ? carry_out(service, arrival)
                                       : shape_rate_limit(full, arrival->facts.place.project);
    if (fault == FAULT_LOST)
        answer.status = 0;
    return answer;
}
