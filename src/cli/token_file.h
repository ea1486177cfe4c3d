/* The bearer token that an operator hands to a retry. */
#pragma once

#include "model/order_plan.h"

/* Reads the file, or standard input for "-", and seals the token for the gateway. Free `sealed`. */
bool token_file_seal(const char *path, struct store *store, struct sealed *sealed,
                     struct error *error);
/* Fails if the order has a token, and an id or all of its calls had no bearer token to replace. */
bool token_file_suits(const struct order_plan *plan, struct error *error);
/* As order_remarks, for the calls that such an order left. */
struct sentence token_file_remark(int64_t spared);
