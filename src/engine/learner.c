#include "engine/learner.h"

#include "base/clock.h"

#include <math.h>

#define MEMORY_US ((int64_t)270 * US_PER_S)
#define RUNS_TO_LEARN 3
#define USUAL_CUT 0.91
#define CUT_WHEN_FAR_OFF 0.72
#define DEEPEST_CUT 0.25
/* The pace has doubled after both of these, and is back at the rate_limited one about halfway. */
#define DOUBLING_DELIVERIES 120
#define DOUBLING_S 40

static double seconds_between(int64_t from_us, int64_t to_us)
{
    return fmax((double)(to_us - from_us) / US_PER_S, 1);
}

/* How many times its starting pace the run has reached. */
static double growth(const struct learner *learner)
{
    const double progress =
        fmin((double)learner->delivered / DOUBLING_DELIVERIES,
             seconds_between(learner->run_began_us, learner->last_sent_us) / DOUBLING_S);
    return 1 + progress * progress * progress;
}

double learner_pace_per_s(const struct learner *learner, double quota_per_s, int64_t now_us)
{
    if (now_us >= learner->remembered_us)
        return 0;
    const double pace_per_s = learner->learned.start_per_s * growth(learner);
    return pace_per_s < quota_per_s ? pace_per_s : 0;
}

static double achieved_per_s(const struct learned_limit *learned)
{
    return (double)learned->delivered / learned->took_s;
}

static void learn_from_run(struct learner *learner, int64_t now_us, double allowed_per_s)
{
    struct learned_limit *learned = &learner->learned;
    if (now_us >= learner->remembered_us || allowed_per_s < achieved_per_s(learned))
        *learned = (struct learned_limit){0};
    learner->remembered_us = now_us + MEMORY_US;
    learned->delivered += learner->delivered;
    learned->took_s += seconds_between(learner->run_began_us, now_us);
    if (++learned->runs < RUNS_TO_LEARN)
        return;

    /* The run drew a 429 at its last pace, which is above its mean. */
    const double run_s = seconds_between(learner->run_began_us, learner->last_sent_us);
    const double rate_limited_per_s =
        fmin((double)learner->delivered / run_s * growth(learner), allowed_per_s);
    /* What got through in under a second is about the limit; one or two slow calls say little. */
    const double cut = learner->delivered < 3 && run_s > 1 ? CUT_WHEN_FAR_OFF : USUAL_CUT;
    learned->start_per_s = fmax(fmax(rate_limited_per_s * cut, allowed_per_s * DEEPEST_CUT),
                                achieved_per_s(learned) * USUAL_CUT);
}

void learner_note(struct learner *learner, bool rate_limited, int64_t sent_us, double quota_per_s)
{
    const double learned_per_s = learner_pace_per_s(learner, quota_per_s, sent_us);
    const double allowed_per_s = learned_per_s > 0 ? learned_per_s : quota_per_s;

    /* After a lull it was not our pace that drew a 429, and the run's pace would be too low. */
    const bool lull = !learner->rate_limited &&
                      seconds_between(learner->last_sent_us, sent_us) > fmax(2, 2 / allowed_per_s);
    const bool recovered = learner->rate_limited && !rate_limited;
    if (recovered)
        learn_from_run(learner, sent_us, allowed_per_s);
    else if (lull)
        learner->learned.start_per_s = learned_per_s;
    if (recovered || lull)
        learner->delivered = 0;

    if (!rate_limited && learner->delivered++ == 0)
        learner->run_began_us = sent_us;
    learner->rate_limited = rate_limited && learner->delivered > 0;
    learner->last_sent_us = sent_us;
}
