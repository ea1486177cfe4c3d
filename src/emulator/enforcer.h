/* Enforces the quotas as Google might, with hidden limits and rivals. */
#pragma once

#include "call/facts.h"
#include "emulator/behaviour.h"

struct enforcer;

struct enforcer *enforcer_new(const struct behaviour *behaviour);
void enforcer_free(struct enforcer *enforcer);

/*
 * Counts the call against all of its quotas, or against none if one is full. `full` is then that
 * quota, or QUOTA_NONE for a hidden limit. Time runs from 0.
 */
bool enforcer_admit(struct enforcer *enforcer, const struct call_facts *facts, int64_t now_us,
                    enum quota *full);
