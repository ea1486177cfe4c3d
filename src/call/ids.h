#pragma once

#include "base/mem.h"

#include <stdint.h>

struct call_ids {
    ARRAY(int64_t) list;
};
