/* The settings in force: defaults, then the file, then --set. */
#pragma once

#include "base/address.h"
#include "base/map.h"
#include "base/mem.h"
#include "base/pattern.h"
#include "call/limits.h"

struct address_ranges {
    ARRAY(struct address_range) list;
};

/* An extra address, whose calls belong to one project. */
struct project_listener {
    char project[NAME_SIZE];
    struct address address;
};

/* A [webhook NAME] section. What is not set is NULL. Only a gateway reads the files. */
enum {
    MAX_MENTION_BYTES = 200,
};

struct webhook_settings {
    char name[NAME_SIZE];
    const char *url_file, *key_file, *project, *space;
    const char *mention; /* or NULL */
    bool thread;
};

struct config {
    struct {
        struct address listen, tls_listen;
        const char *upstream, *db, *key_file, *tls_cert, *tls_key, *upstream_ca;
        struct address_ranges allow, trusted_proxies;
        struct pattern *urgent_match;
        int64_t hold_ms, reply_wait_ms, timeout_ms, idle_timeout_ms, late_after_ms;
        int64_t max_waiting, max_waiting_per_space, max_held, max_held_bytes, max_body_bytes;
        int64_t max_spaces, max_projects, max_connections, disk_reserve_bytes;
    } gateway;
    struct {
        int64_t after_ms, max_text_bytes, max_cards;
    } merge;
    struct {
        int64_t max_backoff_ms, max_retries, expire_after_ms, keep_dead_ms;
        bool add_request_id, adaptive;
    } retry;
    struct {
        int64_t keep_ms;
    } history;
    struct {
        const char *webhook, *url_file;
    } notify;
    struct {
        bool show_text;
    } console;
    struct limits *limits;
    struct map project_listeners; /* of project_listener, by project */
    struct map labelled_spaces;   /* of target, by label */
    struct map webhooks;          /* of webhook_settings, by name */
    struct map webhook_spaces;    /* by a space's id, its webhook whose name sorts first */
    struct map overrides;         /* by target; read them with config_at */
    struct map spelled;           /* every setting as text, by name; read it with CONFIG_EACH */
};

/* A setting as text. Its name is as --set takes it: "retry.adaptive", "space.AAAA.label". */
struct config_entry {
    char *name;
    char *value;
    bool recorded;
};

/* The settings that a space can override, and else its project. */
struct place_settings {
    int64_t expire_after_ms;
    int64_t merge_after_ms;       /* NEVER for off */
    struct pattern *urgent_match; /* or NULL */
};

/* Holds the defaults. */
struct config *config_new(void);
struct config *config_copy(const struct config *config);
void config_free(struct config *config);

bool config_set(struct config *config, const char *name, const char *value, struct error *error);
/* The rules that span settings and matter only to a gateway. */
bool config_check_gateway(const struct config *config, struct error *error);

#define CONFIG_EACH(entry, config) MAP_EACH (entry, &(config)->spelled)

struct place_settings config_at(const struct config *config, const struct place *place);

/* The space's own label, else its webhook's name; NULL if it has neither. */
const char *config_label(const struct config *config, const struct target *space);
/* The `label` setting alone, or NULL. */
const char *config_own_label(const struct config *config, const struct target *space);
/* Finds the space that has this as its own label. */
bool config_space_labelled(const struct config *config, const char *label, struct target *space);
bool config_space_of_webhook(const struct config *config, const char *name, struct target *space);
bool config_upstream_is_loopback(const struct config *config);
