#include "demo/stage.h"

#include "base/loop.h"
#include "demo/past.h"
#include "demo/script.h"
#include "demo/traffic.h"
#include "emulator/emulator.h"
#include "gateway/gateway.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>

#define ANY_PORT "127.0.0.1:0"

struct stage {
    struct config *config;
    int link;
    struct event_base *loop;
    char *db_path;
    struct gateway *gateway;
    struct traffic *traffic;
};

static void tell(const struct stage *stage, const struct stage_news *news)
{
    send(stage->link, news, sizeof *news, MSG_NOSIGNAL);
}

static void on_link_closed(evutil_socket_t fd, short what, void *context)
{
    (void)fd, (void)what;
    const struct stage *stage = context;
    traffic_stop(stage->traffic);
    /* Twice, since no attempt here is worth waiting for. */
    gateway_stop(stage->gateway);
    gateway_stop(stage->gateway);
}

static bool run_gateway(struct stage *stage, const struct emulator *emulator, struct error *error)
{
    const struct phrase upstream =
        phrase_of("http://%s", address_format(emulator_address(emulator)).text);
    if (!config_set(stage->config, "gateway.upstream", upstream.text, error) ||
        !config_set(stage->config, "gateway.listen", ANY_PORT, error) ||
        !(stage->gateway = gateway_open(stage->loop, stage->config, stage->db_path, true, error)))
        return false;
    stage->traffic = traffic_start(stage->loop, gateway_url(stage->gateway));
    struct stage_news news = {0};
    TEXT_COPY(news.db_path, stage->db_path);
    tell(stage, &news);
    event_base_once(stage->loop, stage->link, EV_READ, on_link_closed, stage, NULL);
    event_base_dispatch(stage->loop);
    return gateway_close(stage->gateway, error);
}

/* Google keeps its published quotas, whatever the user has set for the gateway. */
static bool run_emulator(struct stage *stage, const struct config *published, struct error *error)
{
    struct behaviour behaviour = {.limits = published->limits};
    struct address address;
    struct emulator *emulator = NULL;
    const bool ran = address_parse(ANY_PORT, &address, error) &&
                     behaviour_set_latency(&behaviour, "20ms-60ms", error) &&
                     behaviour_add_hidden_limit(&behaviour, CONTESTED_SPACE "=1/4s", error) &&
                     (emulator = emulator_start(stage->loop, &address, &behaviour, NULL, error)) &&
                     run_gateway(stage, emulator, error);
    if (emulator)
        emulator_stop(emulator);
    behaviour_release(&behaviour);
    return ran;
}

static bool run_in(struct stage *stage, const char *directory, struct error *error)
{
    struct config *published = config_new();
    stage->db_path = mem_format("%s/demo.db", directory);
    /* With learning off, the past incident lasts long enough to be worth a replay. */
    const bool ran = script_configure(published, error) &&
                     config_set(published, "retry.adaptive", "false", error) &&
                     demo_record_past(stage->db_path, published, error) &&
                     (stage->loop = loop_new(error)) && run_emulator(stage, published, error);
    if (stage->loop)
        event_base_free(stage->loop);
    free(stage->db_path);
    config_free(published);
    return ran;
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *walk)
{
    (void)status, (void)kind, (void)walk;
    return remove(path);
}

void demo_stage_run(struct config *config, int link)
{
    struct stage stage = {.config = config, .link = link};
    struct stage_news failure = {0};
    const char *parent = getenv("TMPDIR");
    char *directory = mem_format("%s/chatquota-demo-XXXXXX", parent && *parent ? parent : "/tmp");
    if (mkdtemp(directory)) {
        if (!run_in(&stage, directory, &failure.error))
            tell(&stage, &failure);
        nftw(directory, remove_entry, 1, FTW_DEPTH | FTW_PHYS);
    } else {
        error_set(&failure.error, "cannot make a directory for the demo, %s: %s", directory,
                  strerror(errno));
        tell(&stage, &failure);
    }
    free(directory);
}
