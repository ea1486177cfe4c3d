#include "gateway/state.h"

#include "base/loop.h"

struct instant gateway_now(struct gateway *gateway)
{
    const int64_t now_us = clock_steady_us();
    return (struct instant){now_us, record_clock_at(&gateway->clock, now_us)};
}

/* With no room for attempts it may set no timer: a reply, a commit or a tick brings it back. */
void gateway_advance(struct gateway *gateway)
{
    core_advance(gateway->core);
    const int64_t wake_us = core_wake_us(gateway->core);
    if (wake_us < NEVER)
        loop_wait(gateway->wake, wake_us - clock_steady_us());
    /* It runs after the other events of this turn, whose calls then share the sync. */
    if (journal_is_due(gateway->journal))
        event_active(gateway->commit, 0, 0);
}
