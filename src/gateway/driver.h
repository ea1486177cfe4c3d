/* How the gateway drives the core. The driver's context is the gateway. */
#pragma once

#include "core/core.h"

extern const struct core_driver gateway_driver;
