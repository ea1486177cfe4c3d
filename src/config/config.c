#include "config/config.h"

#include "config/settings.h"
#include "config/value.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

static bool set_listener(struct config *config, const struct target *project, const char *value,
                         struct error *error)
{
    struct address address;
    if (!address_parse(value, &address, error))
        return false;
    const char *name = target_bare_name(project);
    struct project_listener *listener = map_get_text(&config->project_listeners, name);
    if (!listener) {
        listener = mem_zeroed(sizeof *listener);
        TEXT_COPY(listener->project, name);
        map_put_text(&config->project_listeners, name, listener);
    }
    listener->address = address;
    return true;
}

/* A label stands for its space in commands, so it must mean one thing. */
static bool set_label(struct config *config, const struct target *space, const char *value,
                      struct error *error)
{
    struct target other;
    if (target_parse(value, &other, error))
        return FAIL(error, "'%s' is a target itself; choose another label", value);
    if (config_space_labelled(config, value, &other) && !target_equals(&other, space))
        return FAIL(error, "'%s' is already the label of %s", value, other.name);

    const char *old_label = config_own_label(config, space);
    if (old_label) {
        free(map_get_text(&config->labelled_spaces, old_label));
        map_remove(&config->labelled_spaces, old_label, strlen(old_label));
    }
    if (*value)
        map_put_text(&config->labelled_spaces, value, mem_copy(space, sizeof *space));
    return true;
}

static bool set_import_mode(struct config *config, const struct target *space, const char *value,
                            struct error *error)
{
    bool on;
    if (!value_parse_flag(value, &on, error))
        return false;
    limits_set_import_mode(config->limits, space, on);
    return true;
}

static const struct {
    enum target_kind kind;
    const char *key;
    enum recording recording;
    bool (*set)(struct config *, const struct target *, const char *, struct error *);
} target_settings[] = {
    {TARGET_PROJECT, "listen", NOT_RECORDED, set_listener},
    {TARGET_SPACE, "label", RECORDED, set_label},
    {TARGET_SPACE, "import_mode", RECORDED, set_import_mode},
};

enum override_key {
    OVERRIDE_EXPIRE_AFTER,
    OVERRIDE_MERGE_AFTER,
    OVERRIDE_URGENT_MATCH,
    OVERRIDE_COUNT,
};

struct override {
    bool is_set[OVERRIDE_COUNT];
    struct place_settings values;
};

#define AT(member) offsetof(struct place_settings, member)

/* These work under both [project] and [space]. */
static const struct setting override_table[OVERRIDE_COUNT] = {
    {"expire_after", RECORDED, SETTING_DURATION, AT(expire_after_ms), NULL, "1ms", NULL, NULL},
    {"merge_after", RECORDED, SETTING_DURATION_OR_OFF, AT(merge_after_ms), NULL, NULL, NULL, NULL},
    {"urgent_match", NOT_RECORDED, SETTING_PATTERN, AT(urgent_match), NULL, NULL, NULL, NULL},
};

static bool set_override(struct config *config, const struct target *target, enum override_key key,
                         const char *value, struct error *error)
{
    struct override *override = map_get_text(&config->overrides, target->name);
    if (!override) {
        override = mem_zeroed(sizeof *override);
        map_put_text(&config->overrides, target->name, override);
    }
    const struct setting *setting = &override_table[key];
    if (!value_parse(setting, value, (char *)&override->values + setting->offset, error))
        return false;
    override->is_set[key] = true;
    return true;
}

static void free_override(void *override)
{
    pattern_free(((struct override *) override)->values.urgent_match);
    free(override);
}

struct place_settings config_at(const struct config *config, const struct place *place)
{
    struct place_settings settings = {config->retry.expire_after_ms, config->merge.after_ms,
                                      config->gateway.urgent_match};
    if (!map_count(&config->overrides))
        return settings;
    for (enum target_kind kind = TARGET_PROJECT; kind <= TARGET_SPACE; kind++) {
        const struct override *own = map_get_text(&config->overrides, target_at(kind, place).name);
        if (own && own->is_set[OVERRIDE_EXPIRE_AFTER])
            settings.expire_after_ms = own->values.expire_after_ms;
        if (own && own->is_set[OVERRIDE_MERGE_AFTER])
            settings.merge_after_ms = own->values.merge_after_ms;
        if (own && own->is_set[OVERRIDE_URGENT_MATCH])
            settings.urgent_match = own->values.urgent_match;
    }
    return settings;
}

static bool no_such_setting(struct error *error)
{
    return FAIL(error, "there is no such setting; 'chatquota check' lists them");
}

static bool set_for_target(struct config *config, const struct target *target, const char *key,
                           const char *value, enum recording *recording, struct error *error)
{
    for (size_t i = 0; i < COUNT_OF(target_settings); i++) {
        if (target_settings[i].kind == target_kind(target) &&
            strcmp(target_settings[i].key, key) == 0) {
            *recording = target_settings[i].recording;
            return target_settings[i].set(config, target, value, error);
        }
    }
    for (enum override_key i = 0; i < OVERRIDE_COUNT; i++) {
        if (target_kind(target) != TARGET_ALL && strcmp(override_table[i].name, key) == 0) {
            *recording = override_table[i].recording;
            return set_override(config, target, i, value, error);
        }
    }

    *recording = RECORDED;
    const enum quota quota = quota_named(key);
    struct rate rate;
    if (quota == QUOTA_NONE)
        return no_such_setting(error);
    if (!rate_parse(value, &rate, error))
        return false;
    limits_set(config->limits, target, quota, rate);
    return true;
}

/* Splits "space.AAAA.label" at its last dot, because a project's name may have dots. */
static const char *read_target(const char *name, struct target *target)
{
    const char *quota = text_after(name, "quota."), *space = text_after(name, "space.");
    const char *start = space ? space : text_after(name, "project.");
    const enum target_kind kind = quota ? TARGET_ALL : space ? TARGET_SPACE : TARGET_PROJECT;
    const char *dot = start ? strrchr(start, '.') : NULL;
    char bare_name[NAME_SIZE] = "";
    if (dot && dot - start < NAME_SIZE)
        text_copy(bare_name, (size_t)(dot - start) + 1, start);
    *target = target_of(kind, bare_name);
    return quota ? quota : name_is_valid(kind, bare_name) ? dot + 1 : NULL;
}

static void index_webhook_spaces(struct config *config)
{
    map_clear(&config->webhook_spaces, NULL);
    struct webhook_settings *webhook;
    MAP_EACH (webhook, &config->webhooks) {
        if (!webhook->space)
            continue;
        const struct webhook_settings *other =
            map_get_text(&config->webhook_spaces, webhook->space);
        if (other && strcmp(other->name, webhook->name) < 0)
            continue;
        if (other)
            map_remove(&config->webhook_spaces, webhook->space, strlen(webhook->space));
        map_put_text(&config->webhook_spaces, webhook->space, webhook);
    }
}

static bool set_mention(struct webhook_settings *webhook, const char *value, struct error *error)
{
    char *inert = text_inert(value);
    const bool is_plain = strcmp(inert, value) == 0 && !strstr(value, "```");
    free(inert);
    if (!is_plain || strlen(value) > MAX_MENTION_BYTES)
        return FAIL(error, "a mention is at most %d bytes of plain text, such as <users/all>",
                    MAX_MENTION_BYTES);
    webhook->mention = *value ? value : NULL;
    return true;
}

/* `name` is like "ops.url_file". */
static bool set_for_webhook(struct config *config, const char *name, const char *value,
                            enum recording *recording, struct error *error)
{
    const char *key = strrchr(name, '.');
    struct webhook_settings named = {.name = ""};
    if (key && key - name < NAME_SIZE)
        text_copy(named.name, (size_t)(key - name) + 1, name);
    if (!key || !isalnum((unsigned char)*named.name) || !name_is_valid(TARGET_SPACE, named.name))
        return FAIL(
            error, "a webhook's name has at most %d letters, digits and . _ -, as in [webhook ops]",
            NAME_SIZE - 1);
    struct webhook_settings *webhook = map_get_text(&config->webhooks, named.name);
    if (!webhook) {
        webhook = mem_copy(&named, sizeof named);
        map_put_text(&config->webhooks, named.name, webhook);
    }
    if (strcmp(key, ".thread") == 0)
        return value_parse_flag(value, &webhook->thread, error);
    if (strcmp(key, ".mention") == 0)
        return set_mention(webhook, value, error);
    const char **text = strcmp(key, ".url_file") == 0   ? &webhook->url_file
                        : strcmp(key, ".key_file") == 0 ? &webhook->key_file
                        : strcmp(key, ".project") == 0  ? &webhook->project
                        : strcmp(key, ".space") == 0    ? &webhook->space
                                                        : NULL;
    if (!text)
        return FAIL(
            error,
            "a webhook's settings are url_file, key_file, project, thread, mention and space");
    if (strstr(value, "://"))
        return FAIL(error,
                    "a URL does not belong here; put it in a file, and name that in url_file");
    if (text == &webhook->project && *value && !name_is_valid(TARGET_PROJECT, value))
        return FAIL(error,
                    "a project's name has at most %d letters, digits and . _ - :", NAME_SIZE - 1);
    *recording = text == &webhook->space ? RECORDED : NOT_RECORDED;
    *text = *value ? value : NULL;
    if (text == &webhook->space)
        index_webhook_spaces(config);
    return true;
}

static bool apply(struct config *config, const char *name, const char *value,
                  enum recording *recording, struct error *error)
{
    for (const struct setting *setting = setting_table; setting->name; setting++) {
        if (strcmp(setting->name, name) == 0) {
            *recording = setting->recording;
            return value_parse(setting, value, (char *)config + setting->offset, error);
        }
    }

    if (text_after(name, "webhook."))
        return set_for_webhook(config, text_after(name, "webhook."), value, recording, error);

    struct target target;
    const char *key = read_target(name, &target);
    return key ? set_for_target(config, &target, key, value, recording, error)
               : no_such_setting(error);
}

bool config_set(struct config *config, const char *name, const char *value, struct error *error)
{
    char *kept = mem_text(value);
    enum recording recording = NOT_RECORDED;
    if (!apply(config, name, kept, &recording, error)) {
        free(kept);
        return FAIL(error, "%s: %s", name, error->message);
    }
    struct config_entry *entry = map_get_text(&config->spelled, name);
    if (!entry) {
        entry = mem_zeroed(sizeof *entry);
        entry->name = mem_text(name);
        map_put_text(&config->spelled, name, entry);
    }
    free(entry->value);
    entry->value = kept;
    entry->recorded = recording == RECORDED;
    return true;
}

struct config *config_new(void)
{
    struct config *config = mem_zeroed(sizeof *config);
    struct error never;
    config->limits = limits_new();
    for (const struct setting *setting = setting_table; setting->name; setting++)
        config_set(config, setting->name, setting->initial, &never);
    for (enum quota quota = 0; quota < QUOTA_COUNT; quota++)
        config_set(config, phrase_of("quota.%s", quota_info(quota)->name).text,
                   rate_format(quota_info(quota)->published).text, &never);
    return config;
}

struct config *config_copy(const struct config *config)
{
    struct config *copy = config_new();
    struct error never;
    const struct config_entry *entry;
    CONFIG_EACH (entry, config)
        config_set(copy, entry->name, entry->value, &never);
    return copy;
}

static void free_entry(void *value)
{
    struct config_entry *entry = value;
    free(entry->name);
    free(entry->value);
    free(entry);
}

void config_free(struct config *config)
{
    if (!config)
        return;
    map_clear(&config->spelled, free_entry);
    limits_free(config->limits);
    map_clear(&config->project_listeners, free);
    map_clear(&config->labelled_spaces, free);
    free(config->gateway.allow.list.items);
    free(config->gateway.trusted_proxies.list.items);
    pattern_free(config->gateway.urgent_match);
    map_clear(&config->overrides, free_override);
    map_clear(&config->webhook_spaces, NULL);
    map_clear(&config->webhooks, free);
    free(config);
}

static bool check_exposure(const struct config *config, const struct address *address,
                           struct error *error)
{
    return config->gateway.allow.list.count > 0 ||
           address_is_loopback((const struct sockaddr *)&address->socket) ||
           FAIL(error,
                "listening on %s reaches beyond loopback; set gateway.allow to the address "
                "ranges that may call",
                address_format(address).text);
}

bool config_check_gateway(const struct config *config, struct error *error)
{
    if (!config->gateway.tls_cert[0] != !config->gateway.tls_key[0])
        return FAIL(error, "HTTPS needs both gateway.tls_cert and gateway.tls_key");
    const struct address *tls_listen = &config->gateway.tls_listen;
    if (tls_listen->size && !config->gateway.tls_cert[0])
        return FAIL(error, "gateway.tls_listen needs gateway.tls_cert and gateway.tls_key");
    if (tls_listen->size && !check_exposure(config, tls_listen, error))
        return false;
    const char *trusted = config->gateway.upstream_ca;
    if (*trusted && access(trusted, R_OK) != 0)
        return FAIL(error, "cannot read %s as gateway.upstream_ca: %s", trusted, strerror(errno));
    const struct project_listener *listener;
    MAP_EACH (listener, &config->project_listeners)
        if (!check_exposure(config, &listener->address, error))
            return false;
    return check_exposure(config, &config->gateway.listen, error);
}

const char *config_own_label(const struct config *config, const struct target *space)
{
    char name[sizeof "space..label" + NAME_SIZE];
    stpcpy(stpcpy(stpcpy(name, "space."), target_bare_name(space)), ".label");
    const struct config_entry *entry = map_get_text(&config->spelled, name);
    return entry && entry->value[0] && target_kind(space) == TARGET_SPACE ? entry->value : NULL;
}

const char *config_label(const struct config *config, const struct target *space)
{
    const char *label = config_own_label(config, space);
    if (label || target_kind(space) != TARGET_SPACE)
        return label;
    const struct webhook_settings *webhook =
        map_get_text(&config->webhook_spaces, target_bare_name(space));
    /* A name that commands would take for another target cannot stand for this space. */
    struct target other;
    return webhook && !target_parse(webhook->name, &other, &(struct error){0}) &&
                   !config_space_labelled(config, webhook->name, &other)
               ? webhook->name
               : NULL;
}

bool config_space_of_webhook(const struct config *config, const char *name, struct target *space)
{
    const struct webhook_settings *webhook = map_get_text(&config->webhooks, name);
    if (!webhook || !webhook->space || !name_is_valid(TARGET_SPACE, webhook->space))
        return false;
    *space = target_of(TARGET_SPACE, webhook->space);
    return true;
}

bool config_space_labelled(const struct config *config, const char *label, struct target *space)
{
    const struct target *labelled = map_get_text(&config->labelled_spaces, label);
    if (labelled)
        *space = *labelled;
    return labelled != NULL;
}

bool config_upstream_is_loopback(const struct config *config)
{
    return value_url_is_loopback(config->gateway.upstream);
}
