/* Where the gateway listens, and how it leaves those addresses to the next one. */
#include "base/log.h"
#include "gateway/gateway.h"
#include "gateway/state.h"

const char *gateway_tls_url(const struct gateway *gateway)
{
    return server_tls_url(gateway->server);
}

static void on_drained(void *gateway)
{
    gateway_stop(gateway);
}

void gateway_hand_over(struct gateway *gateway)
{
    if (gateway->phase == PHASE_SERVING && server_drain(gateway->server, on_drained))
        log_line(LOG_LEVEL_INFO, "stopping; new callers are left to the next gateway");
    else
        gateway_stop(gateway);
}
