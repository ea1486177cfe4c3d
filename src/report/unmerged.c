#include "report/unmerged.h"

#include "model/merge_estimate.h"
#include "report/flooder.h"
#include "store/tally.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Fewer calls than this go within seconds anyway. */
    MIN_BACKLOG_CALLS = 10,
    /* Naming a space's sender takes a pass over the calls. */
    MAX_SPACES_SEARCHED = 2,
};

/* NULL where the sender is not the cause. */
static const char *const cures[OBSTACLE_COUNT] = {
    [OBSTACLE_RELAYED] = "A sender that needs no reply can add the header `Prefer: respond-async`, "
                         "so that its calls are queued and can merge.",
    [OBSTACLE_UNMERGEABLE] = "The sender could post only `text` or `cardsV2`, set no message id, "
                             "and not wait for each reply.",
    [OBSTACLE_THREADS] = "The sender could post a storm's alerts with no thread, or give related "
                         "alerts one `threadKey`.",
    [OBSTACLE_EDITS] = "The sender could keep its news in fewer messages, or edit less often.",
    [OBSTACLE_KINDS] = "The sender could post with one webhook or token, in one thread or none, "
                       "and either all texts or all cards.",
    [OBSTACLE_SIZE] = "The sender could post shorter messages, or you could raise `merge.max_text` "
                      "or `merge.max_cards`.",
};

/* The same for the summary, after "It would be prevented if SENDER". */
static const char *const plain_cures[OBSTACLE_COUNT] = {
    [OBSTACLE_RELAYED] = "let the gateway queue messages instead of waiting for each reply",
    [OBSTACLE_UNMERGEABLE] = "posted only plain texts or cards, without waiting for each reply",
    [OBSTACLE_THREADS] = "stopped starting a new thread for each message",
    [OBSTACLE_EDITS] = "edited fewer messages, or less often",
    [OBSTACLE_KINDS] = "posted messages of one kind, in one thread or none",
    [OBSTACLE_SIZE] = "posted shorter messages",
};

/* "monitor", "monitor and ci", "monitor and any other senders" or "the senders". */
static struct sentence senders_of(const struct report_page *page, const struct impacts *spaces)
{
    struct sender_filter senders[MAX_SPACES_SEARCHED];
    size_t count = 0;
    bool has_others = spaces->list.count > MAX_SPACES_SEARCHED;
    for (size_t i = 0; i < spaces->list.count && i < MAX_SPACES_SEARCHED; i++) {
        if (!flooder_find(page, &spaces->list.items[i], &senders[count]))
            has_others = true;
        else if (!count || strcmp(senders[0].text, senders[count].text) != 0)
            count++;
    }
    struct sentence names = sentence_of("%s", count ? senders[0].text : "the senders");
    for (size_t i = 1; i < count; i++)
        names = sentence_of("%s%s%s", names.text, has_others ? ", " : " and ", senders[i].text);
    return count && has_others ? sentence_of("%s and any other senders", names.text) : names;
}

/* Judges the space's backlog halfway through its longest wait. */
static enum merge_obstacle obstacle_in(const struct report_page *page, const struct impact *space)
{
    const struct compared *row =
        map_get_text(&page->unchanged.comparison.by_name, space->target.name);
    if (!row || !(space->late || space->failed || space->dead))
        return OBSTACLE_NONE;
    const struct figures *recorded = &row->sides[SIDE_RECORDED];
    const int64_t at_ms = recorded->max_wait_from_ms + recorded->max_wait_ms / 2;
    struct store *store = model_store(page->model);
    const struct subject subject = subject_find(store, &space->target, NULL);
    struct tally tally;
    tally_at(store, &subject, at_ms, &tally);
    return tally.calls[OUTCOME_WAITING] < MIN_BACKLOG_CALLS
               ? OBSTACLE_NONE
               : merge_obstacle_at(page->model, &space->target, at_ms);
}

struct sentence report_write_unmerged(const struct report_page *page)
{
    const struct impacts *spaces = &page->incident->spaces;
    struct impacts held_by[OBSTACLE_COUNT] = {0};
    for (size_t i = 0; i < spaces->list.count && i < PAGE_MAX_ROWS; i++) {
        struct impacts *alike = &held_by[obstacle_in(page, &spaces->list.items[i])];
        *ARRAY_PUSH(&alike->list) = spaces->list.items[i];
    }
    struct sentence cure = {""};
    int64_t worst_size = -1;
    for (enum merge_obstacle obstacle = 0; obstacle < OBSTACLE_COUNT; obstacle++) {
        if (cures[obstacle] && held_by[obstacle].list.count) {
            struct block *paragraph =
                block_say(page_add(page, BLOCK_PARAGRAPH), "The calls that waited for ");
            page_write_places(page, paragraph, &held_by[obstacle]);
            block_say(paragraph, " could not merge: %s. %s", merge_obstacle_words(obstacle),
                      cures[obstacle]);
            if (impact_size(held_by[obstacle].list.items) > worst_size) {
                worst_size = impact_size(held_by[obstacle].list.items);
                cure =
                    sentence_of("It would be prevented if %s %s, so that waiting messages could be "
                                "combined and sent together.",
                                senders_of(page, &held_by[obstacle]).text, plain_cures[obstacle]);
            }
        }
        free(held_by[obstacle].list.items);
    }
    return cure;
}
