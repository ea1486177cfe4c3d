#include "actions/actions.h"

#include "store/controls.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <unistd.h>

struct phrase action_operator(void)
{
    const char *behind_sudo = geteuid() == 0 ? getenv("SUDO_USER") : NULL;
    const struct passwd *user = getpwuid(getuid());
    if (behind_sudo && *behind_sudo)
        return phrase_of("%s", behind_sudo);
    return user ? phrase_of("%s", user->pw_name) : phrase_of("uid %u", (unsigned)getuid());
}

bool action_is_possible(struct model *model, struct error *error)
{
    struct store *store = model_store(model);
    store_begin_read(store);
    const enum origin origin = record_read(store).origin;
    if (!store_end(store, error))
        return false;
    if (origin != ORIGIN_GATEWAY)
        return FAIL(error,
                    "%s is past history, which no gateway obeys; name the gateway's with --db",
                    store_path(store));
    if (store_is_writable(store))
        return true;
    if (access(store_path(store), W_OK) != 0 && errno == EROFS)
        return FAIL(error,
                    "%s is on a read-only file system; run this where it is mounted for writing",
                    store_path(store));
    return FAIL(error, "you may not write to %s; run this as its owner, or join its group",
                store_path(store));
}

bool action_check_reason(const char *reason, struct error *error)
{
    return !reason || strlen(reason) < REASON_SIZE ||
           FAIL(error, "the reason is too long; it may have %d bytes", REASON_SIZE - 1);
}

int64_t action_begin(struct store *store)
{
    store_begin_write(store, true);
    const struct record record = record_read(store);
    return record_now_ms(&record);
}
