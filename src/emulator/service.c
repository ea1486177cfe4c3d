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

/* Of a requestId. */
struct first_result {
    char *key, *body;
};

struct service {
    struct enforcer *enforcer;
    int64_t carried_out;
    struct map first_results;
    size_t remembered_bytes;
};

struct service *service_new(const struct behaviour *behaviour)
{
    struct service *service = mem_zeroed(sizeof *service);
    service->enforcer = enforcer_new(behaviour);
    return service;
}

static void free_result(void *value)
{
    struct first_result *result = value;
    free(result->key);
    free(result->body);
    free(result);
}

void service_free(struct service *service)
{
    map_clear(&service->first_results, free_result);
    enforcer_free(service->enforcer);
    free(service);
}

static size_t bytes_of(const struct first_result *result)
{
    return BOOKKEEPING_BYTES + 2 * strlen(result->key) + strlen(result->body);
}

static void remember(struct service *service, const char *key, const char *body)
{
    struct first_result *result = mem_zeroed(sizeof *result);
    *result = (struct first_result){mem_text(key), mem_text(body)};
    map_put_text(&service->first_results, key, result);
    service->remembered_bytes += bytes_of(result);

    MAP_EACH (result, &service->first_results) {
        if (service->remembered_bytes <= MAX_REMEMBERED_BYTES)
            break;
        service->remembered_bytes -= bytes_of(result);
        map_remove(&service->first_results, result->key, strlen(result->key));
        free_result(result);
    }
}

static struct emulated_reply carry_out(struct service *service,
                                       const struct emulated_request *arrival)
{
    if (!arrival->request_id)
        return shape_success(arrival, ++service->carried_out);

    char *key = mem_format("%s\n%s\n%s", arrival->credentials, arrival->path, arrival->request_id);
    const struct first_result *result = map_get_text(&service->first_results, key);
    const struct emulated_reply answer = result ? shape_json(200, mem_text(result->body))
                                                : shape_success(arrival, ++service->carried_out);
    if (!result)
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
    case FAULT_UNAUTHENTICATED:
        return shape_error(401, "Request had invalid authentication credentials.");
    case FAULT_FORBIDDEN:
        return shape_error(403, "The caller does not have permission.");
    case FAULT_NOT_FOUND:
        return shape_error(404, "Requested entity was not found.");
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
