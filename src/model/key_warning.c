#include "model/key_warning.h"

#include "store/lacking_keys.h"

const char *key_warning(struct store *store, const struct snapshot *snapshot)
{
    return snapshot_is_live(snapshot) && lacking_keys_are_needed(store)
               ? "waiting calls will die, since their key is missing or refused: put "
                 "gateway.key_file back, for the gateway's user alone"
               : NULL;
}
