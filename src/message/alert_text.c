#include "message/alert_text.h"

#include "base/map.h"
#include "message/alert_words.h"
#include "message/fold.h"
#include "message/pages.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Every part starts with the title, so the name in the title is cut to this. */
    MAX_NAME_BYTES = 200,
    PART_NUMBER_BYTES = sizeof " part 99999 of 99999\n",
    /* Fewer alerts read better one by one. */
    MIN_FOLDED_ALERTS = 4,
    MIN_ALERTS_TO_NAME_LABELS = 10,
    /* Links do not fold, and more of one kind would fill message after message. */
    MAX_DIFFERENT_LINKS = 20,
};

/* Alerts that are listed together. The list does not own them. */
struct alert_list {
    ARRAY(struct alert_facts *) alerts;
};

struct writer {
    struct pages pages;
    const char *firing_mark, *resolved_mark; /* open an alert's line */
    bool links_left_out[LINK_COUNT];
};

static bool are_same(const char *a, const char *b)
{
    return a && b && strcmp(a, b) == 0;
}

/* Deletes each pair that `other` has too, or, without `if_equal`, each that `other` lacks. */
static void delete_pairs(json_t *pairs, const json_t *other, bool if_equal)
{
    const char *key;
    json_t *value;
    void *next;
    json_object_foreach_safe(pairs, next, key, value)
    {
        if ((json_equal(value, json_object_get(other, key)) != 0) == if_equal)
            json_object_del(pairs, key);
    }
}

/* Leaves in `shared` only what the alert has too. */
static void narrow(struct alert_facts *shared, const struct alert_facts *alert)
{
    delete_pairs(shared->labels, alert->labels, false);
    delete_pairs(shared->annotations, alert->annotations, false);
    if (!are_same(shared->value, alert->value))
        shared->value = NULL;
    if (!are_same(shared->time.text, alert->time.text))
        *shared->time.text = '\0';
    for (size_t i = 0; i < LINK_COUNT; i++)
        if (!are_same(shared->links[i], alert->links[i]))
            shared->links[i] = NULL;
}

static struct alert_facts find_shared(const struct alert_list *listing)
{
    struct alert_facts shared = *listing->alerts.items[0];
    shared.labels = mem_checked(json_copy(shared.labels));
    shared.annotations = mem_checked(json_copy(shared.annotations));
    for (size_t i = 1; i < listing->alerts.count; i++)
        narrow(&shared, listing->alerts.items[i]);
    return shared;
}

static void release_shared(struct alert_facts *shared)
{
    json_decref(shared->labels);
    json_decref(shared->annotations);
}

/* Takes from each alert what is said once for all. */
static void subtract(const struct alert_list *listing, const struct alert_facts *said)
{
    for (size_t i = 0; i < listing->alerts.count; i++) {
        struct alert_facts *alert = listing->alerts.items[i];
        delete_pairs(alert->labels, said->labels, true);
        delete_pairs(alert->annotations, said->annotations, true);
        if (said->value)
            alert->value = NULL;
        if (*said->time.text)
            *alert->time.text = '\0';
        for (size_t link = 0; link < LINK_COUNT; link++)
            if (said->links[link])
                alert->links[link] = NULL;
    }
}

/* Takes the text. */
static void add(struct writer *writer, const char *separator, char *text)
{
    pages_add(&writer->pages, separator, text);
    free(text);
}

/* Gives the separator for a link that follows: `separator` itself if there was no link. */
static const char *add_links(struct writer *writer, const char *separator,
                             const struct alert_facts *facts)
{
    for (enum alert_link link = 0; link < LINK_COUNT; link++) {
        char *text = alert_link_text(facts->links[link], alert_link_name(link));
        const char *next = *text ? " · " : separator;
        add(writer, separator, text);
        separator = next;
    }
    return separator;
}

static bool has_links(const struct alert_facts *facts)
{
    for (size_t link = 0; link < LINK_COUNT; link++)
        if (facts->links[link])
            return true;
    return false;
}

/* A code block must start a line. */
static char *join(const char *opening, const char *text)
{
    return mem_format("%s%s%s", opening, text_after(text, "```") ? "\n" : *text ? " " : "", text);
}

static const char *gap_before_links(const char *text)
{
    return strchr(text, '\n') ? "\n" : " ";
}

/* Empty if nothing is left to say of the alert. */
static char *row_of(const struct writer *writer, const struct alert_facts *alert)
{
    const char *mark = alert->resolved ? writer->resolved_mark : writer->firing_mark;
    char *text = alert_facts_text(alert, " — "), *row;
    if (*text)
        row = join(phrase_of("•%s%s", mark, *mark ? ":" : "").text, text);
    else
        row = *mark || has_links(alert) ? mem_format("•%s", mark) : mem_text("");
    free(text);
    return row;
}

static void add_rows(struct writer *writer, const struct alert_list *listing)
{
    for (size_t i = 0; i < listing->alerts.count; i++) {
        char *row = row_of(writer, listing->alerts.items[i]);
        pages_add(&writer->pages, "\n", row);
        add_links(writer, gap_before_links(row), listing->alerts.items[i]);
        free(row);
    }
}

static void end_fold(struct writer *writer, struct fold *fold)
{
    if (fold)
        add(writer, "\n", fold_text(fold));
    fold_free(fold);
}

/* A fold grows until its message is full. The alerts have no links left. */
static void add_folded_rows(struct writer *writer, const struct alert_list *listing)
{
    struct fold *fold = NULL;
    size_t max_bytes = 0;
    for (size_t i = 0; i < listing->alerts.count; i++) {
        char *row = row_of(writer, listing->alerts.items[i]);
        if (*row && (!fold || fold_add(fold, row, max_bytes) != FOLD_ADDED)) {
            end_fold(writer, fold);
            fold = fold_new(row);
            const size_t room = pages_room(&writer->pages);
            max_bytes = 2 * fold_bytes(fold) < room ? room : writer->pages.max_bytes;
        }
        free(row);
    }
    end_fold(writer, fold);
}

/* The alerts have the same status and the same links. */
static void add_block(struct writer *writer, const struct alert_list *block)
{
    if (block->alerts.count > 1) {
        struct alert_facts shared = find_shared(block);
        subtract(block, &shared);
        char *text = alert_facts_text(&shared, " — ");
        if (*text || has_links(&shared))
            add(writer, "\n", join(phrase_of("For the next %zu:", block->alerts.count).text, text));
        add_links(writer, gap_before_links(text), &shared);
        free(text);
        release_shared(&shared);
    }
    (block->alerts.count < MIN_FOLDED_ALERTS ? add_rows : add_folded_rows)(writer, block);
}

static char *links_key(const struct alert_facts *alert)
{
    char *key = mem_text("");
    for (size_t link = 0; link < LINK_COUNT; link++) {
        const char *url = alert->links[link] ? alert->links[link] : "";
        char *longer = mem_format("%s%zu %s", key, strlen(url), url);
        free(key);
        key = longer;
    }
    return key;
}

/* Lists the alerts of one status, in blocks by their links. */
static void add_blocks(struct writer *writer, const struct alert_list *listing, bool resolved)
{
    struct map blocks = {0};
    struct alert_list *block;
    for (size_t i = 0; i < listing->alerts.count; i++) {
        struct alert_facts *alert = listing->alerts.items[i];
        if (alert->resolved != resolved)
            continue;
        char *key = links_key(alert);
        if (!(block = map_get_text(&blocks, key)))
            map_put_text(&blocks, key, block = mem_zeroed(sizeof *block));
        *ARRAY_PUSH(&block->alerts) = alert;
        free(key);
    }
    MAP_EACH (block, &blocks) {
        add_block(writer, block);
        free(block->alerts.items);
    }
    map_clear(&blocks, free);
}

/* Takes that link from every alert if there are too many different ones, and says whether so. */
static bool leave_out_links(const struct alert_list *listing, enum alert_link link)
{
    struct map seen = {0};
    for (size_t i = 0; i < listing->alerts.count && map_count(&seen) <= MAX_DIFFERENT_LINKS; i++) {
        struct alert_facts *alert = listing->alerts.items[i];
        if (alert->links[link] && !map_get_text(&seen, alert->links[link]))
            map_put_text(&seen, alert->links[link], alert);
    }
    const bool too_many = map_count(&seen) > MAX_DIFFERENT_LINKS;
    map_clear(&seen, NULL);
    for (size_t i = 0; too_many && i < listing->alerts.count; i++)
        listing->alerts.items[i]->links[link] = NULL;
    return too_many;
}

/* Moves what the listed alerts share into `heading`. */
static void move_shared(const struct alert_list *listing, bool only_links,
                        struct alert_facts *heading)
{
    struct alert_facts shared = find_shared(listing);
    for (size_t link = 0; link < LINK_COUNT; link++)
        if (shared.links[link])
            heading->links[link] = shared.links[link];
    if (!only_links) {
        json_object_update(heading->labels, shared.labels);
        json_object_update(heading->annotations, shared.annotations);
        heading->value = shared.value ? shared.value : heading->value;
        heading->time = *shared.time.text ? shared.time : heading->time;
    }
    subtract(listing, heading);
    release_shared(&shared);
}

/*
 * What is said once under the title. It must hold for the whole group, so a listing of only some
 * alerts adds nothing but its links.
 */
static struct alert_facts take_heading(const struct alert_group *group,
                                       const struct alert_list *listing, const char *name)
{
    const bool is_partial =
        listing->alerts.count < group->alerts.count || !alert_group_is_whole(group);
    struct alert_facts heading = {.labels = mem_checked(json_copy(group->common_labels)),
                                  .annotations = mem_checked(json_copy(group->common_annotations))};
    subtract(listing, &heading);
    move_shared(listing, is_partial, &heading);
    if (listing->alerts.count >= MIN_ALERTS_TO_NAME_LABELS) {
        for (size_t i = 0; i < listing->alerts.count; i++)
            alert_name_labels_in_annotations(listing->alerts.items[i]);
        move_shared(listing, is_partial, &heading);
    }
    if (are_same(json_string_value(json_object_get(heading.labels, "alertname")), name))
        json_object_del(heading.labels, "alertname");
    return heading;
}

static void add_ending(struct writer *writer, const struct alert_group *group,
                       const struct alert_facts *heading)
{
    for (enum alert_link link = 0; link < LINK_COUNT; link++)
        if (writer->links_left_out[link])
            add(writer, "\n",
                mem_format("The alerts' own %s links are left out, as there are too many.",
                           alert_link_name(link)));
    if (group->vanished)
        add(writer, "\n", mem_format("No longer listed: %zu that fired before.", group->vanished));
    if (group->left_out)
        add(writer, "\n",
            mem_format("%s left out %zu more, because of its max_alerts.", group->product,
                       group->left_out));
    const char *separator = add_links(writer, "\n", heading);
    add(writer, separator, alert_link_text(group->product_url, group->product));
}

static size_t count_untold(const struct alert_group *group)
{
    size_t count = 0;
    for (size_t i = 0; i < group->alerts.count; i++)
        count += !group->alerts.items[i].is_told;
    return count;
}

static void add_alerts(struct writer *writer, const struct alert_group *group, const char *name)
{
    const bool lists_all = !count_untold(group);
    struct alert_facts *all = mem_zeroed(group->alerts.count * sizeof *all);
    struct alert_list listing = {0};
    for (size_t i = 0; i < group->alerts.count; i++) {
        const struct alert *alert = &group->alerts.items[i];
        if (alert->is_told && !lists_all)
            continue;
        all[i] = (struct alert_facts){alert->labels, alert->annotations, alert->value,
                                      .time = alert_time(alert), .resolved = alert->resolved};
        memcpy(all[i].links, alert->links, sizeof alert->links);
        *ARRAY_PUSH(&listing.alerts) = &all[i];
    }
    writer->firing_mark = listing.alerts.count < group->alerts.count ? " New" : "";
    writer->resolved_mark = alert_group_may_fire(group) ? " Resolved" : "";
    for (enum alert_link link = 0; link < LINK_COUNT; link++)
        writer->links_left_out[link] = leave_out_links(&listing, link);

    struct alert_facts heading = take_heading(group, &listing, name);
    add(writer, "\n", alert_facts_text(&heading, "\n"));
    add_blocks(writer, &listing, false);
    add_blocks(writer, &listing, true);
    add_ending(writer, group, &heading);
    release_shared(&heading);
    free(listing.alerts.items);
    free(all);
}

/*
 * The alerts' common name, else the labels that they are grouped by, else the receiver. In a cut
 * notification, only the labels of the grouping are known to hold for every alert.
 */
static char *group_name(const struct alert_group *group)
{
    const bool by_grouping = group->left_out && json_object_size(group->grouping);
    const char *given = json_string_value(
        json_object_get(by_grouping ? group->grouping : group->common_labels, "alertname"));
    if (!given || !*given)
        given = json_object_size(group->grouping) ? NULL
                : *group->receiver                ? group->receiver
                                                  : "alerts";
    char *name = given ? markup_escape(given, strlen(given), MARKUP_ONE_LINE)
                       : alert_labels_text(group->grouping);
    if (strlen(name) > MAX_NAME_BYTES)
        memcpy(name + text_cut(name, MAX_NAME_BYTES - strlen("…")), "…", sizeof "…");
    return name;
}

static char *title_of(const struct alert_group *group, const char *name)
{
    const size_t firing = alert_group_count_firing(group), resolved = group->alerts.count - firing;
    const char *state = firing || group->claims_to_fire ? "FIRING"
                        : group->left_out               ? "MAY BE FIRING"
                                                        : "RESOLVED";
    struct phrase count = phrase_of("%zu", group->alerts.count);
    if (group->left_out)
        count = phrase_of("%zu alerts, %zu not shown", group->alerts.count + group->left_out,
                          group->left_out);
    else if (group->claims_to_fire && !firing)
        count = phrase_of("%zu resolved, others not shown", resolved);
    else if (firing && resolved)
        count = phrase_of("%zu firing, %zu resolved", firing, resolved);
    return mem_format("*%s: %s (%s)*", state, name, count.text);
}

static void put_titles(struct markup_parts *parts, const char *title)
{
    for (size_t i = 0, total = parts->texts.count; i < total; i++) {
        char *untitled = parts->texts.items[i];
        parts->texts.items[i] =
            mem_format("%s%s\n%s", title,
                       total > 1 ? phrase_of(" part %zu of %zu", i + 1, total).text : "", untitled);
        free(untitled);
    }
    if (!parts->texts.count)
        *ARRAY_PUSH(&parts->texts) = mem_text(title);
}

struct markup_parts alert_text_write(struct alert_group *group)
{
    char *name = group_name(group), *title = title_of(group, name);
    const struct writer blank = {.pages.max_bytes =
                                     MARKUP_PART_BYTES - strlen(title) - PART_NUMBER_BYTES};
    struct writer writer = blank;
    add_alerts(&writer, group, name);
    if (!count_untold(group) && writer.pages.parts.texts.count > 1) {
        markup_parts_release(&writer.pages.parts);
        writer = blank;
        pages_add(&writer.pages, "\n", "Nothing new to list.");
        add_ending(&writer, group, &(struct alert_facts){0});
    }
    put_titles(&writer.pages.parts, title);
    free(title);
    free(name);
    return writer.pages.parts;
}
