#include "store/keyring.h"

#include "base/log.h"
#include "base/mem.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sodium.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MAX_SEED_BYTES = 1024,
    SPARE_NAME_DIGITS = 8,
};

struct known_key {
    struct seal_key key;
    bool is_spare;
};

struct keyring {
    char *path;
    char *spare_stem; /* the path of each spare key starts so */
    ARRAY(struct known_key) keys;
};

static const struct known_key *first_key(const struct keyring *keyring, bool is_spare)
{
    for (size_t i = 0; i < keyring->keys.count; i++)
        if (keyring->keys.items[i].is_spare == is_spare)
            return &keyring->keys.items[i];
    return NULL;
}

const struct seal_key *keyring_find(const struct keyring *keyring, struct sealed sealed)
{
    for (size_t i = 0; i < keyring->keys.count; i++)
        if (sealed_is_under(sealed, &keyring->keys.items[i].key))
            return &keyring->keys.items[i].key;
    return NULL;
}

/* An editor may change the white space at the end. A file that is too short holds no key. */
static void add_key(struct keyring *keyring, const char *seed, size_t size, bool is_spare)
{
    while (size > SEAL_KEY_BYTES && isspace((unsigned char)seed[size - 1]))
        size--;
    if (size < SEAL_KEY_BYTES)
        return;
    const struct seal_key key = seal_key_from(seed, size);
    if (!keyring_find(keyring, (struct sealed){key.public.bytes, SEAL_KEY_BYTES}))
        *ARRAY_PUSH(&keyring->keys) = (struct known_key){key, is_spare};
}

static bool check_mode(const char *path, const struct stat *status, struct error *error)
{
    if (!S_ISREG(status->st_mode))
        return FAIL(error, "the key %s is not a file; name another in gateway.key_file", path);
    return !(status->st_mode & (S_IRWXG | S_IRWXO)) ||
           FAIL(error, "the key %s is open to other users; run 'chmod 600 %s'", path, path);
}

static bool check_private(const char *path, const struct stat *status, struct error *error)
{
    if (S_ISREG(status->st_mode) && status->st_uid != geteuid())
        return FAIL(error,
                    "the key %s belongs to another user; run the gateway as that user, or run "
                    "'chown %ld %s'",
                    path, (long)geteuid(), path);
    return check_mode(path, status, error);
}

/* A missing file is no failure. */
static bool read_key(struct keyring *keyring, const char *path, bool is_spare, struct error *error)
{
    struct stat status;
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0) {
        const int cause = errno;
        if (stat(path, &status) == 0 && !check_private(path, &status, error))
            return false;
        return cause == ENOENT || FAIL(error, "cannot read the key %s: %s", path, strerror(cause));
    }
    char seed[MAX_SEED_BYTES];
    const ssize_t size = read(file, seed, sizeof seed);
    const bool is_usable = size >= 0 && fstat(file, &status) == 0
                               ? check_private(path, &status, error)
                               : FAIL(error, "cannot read the key %s: %s", path, strerror(errno));
    close(file);
    if (is_usable)
        add_key(keyring, seed, (size_t)size, is_spare);
    return is_usable;
}

typedef bool key_visitor(struct keyring *keyring, const char *path, bool is_spare,
                         struct error *error);

static bool each_key_file(struct keyring *keyring, key_visitor *visit, struct error *error)
{
    bool going = visit(keyring, keyring->path, false, error);
    char *directory = mem_text(keyring->spare_stem);
    DIR *listing = opendir(dirname(directory));
    const char *stem = strrchr(keyring->spare_stem, '/') + 1;
    for (const struct dirent *entry; going && listing && (entry = readdir(listing));) {
        if (strncmp(entry->d_name, stem, strlen(stem)) != 0)
            continue;
        char *path = mem_format("%s%s", keyring->spare_stem, entry->d_name + strlen(stem));
        going = visit(keyring, path, true, error);
        free(path);
    }
    if (listing)
        closedir(listing);
    free(directory);
    return going;
}

bool keyring_reload(struct keyring *keyring, struct error *error)
{
    return each_key_file(keyring, read_key, error);
}

static bool sync_directory_of(const char *path)
{
    char *copy = mem_text(path);
    const int directory = open(dirname(copy), O_RDONLY | O_CLOEXEC);
    const bool synced = directory >= 0 && fsync(directory) == 0;
    if (directory >= 0)
        close(directory);
    free(copy);
    return synced;
}

/* The file appears whole or not at all, and a link never replaces a file that is there. */
static bool write_new(const char *path, const char *text, struct error *error)
{
    char *draft = mem_format("%s.XXXXXX", path);
    const int file = mkostemp(draft, O_CLOEXEC);
    const bool written = file >= 0 && write(file, text, strlen(text)) == (ssize_t)strlen(text) &&
                         fsync(file) == 0 && link(draft, path) == 0 && sync_directory_of(path);
    if (!written)
        error_set(error, "cannot make the key %s: %s", path, strerror(errno));
    if (file >= 0) {
        close(file);
        unlink(draft);
    }
    free(draft);
    return written;
}

static char *random_digits(size_t count)
{
    unsigned char random[SEAL_KEY_BYTES];
    randombytes_buf(random, sizeof random);
    return sodium_bin2hex(mem_zeroed(count + 1), count + 1, random, count / 2);
}

static bool make_key(struct keyring *keyring, bool is_spare, struct error *error)
{
    char *seed = random_digits((size_t)2 * SEAL_KEY_BYTES), *tag = random_digits(SPARE_NAME_DIGITS);
    char *line = mem_format("%s\n", seed);
    char *path = is_spare ? mem_format("%s-%s", keyring->spare_stem, tag) : mem_text(keyring->path);
    const bool made = write_new(path, line, error) && read_key(keyring, path, is_spare, error);
    if (made && is_spare)
        log_line(LOG_LEVEL_WARNING, "made the spare key %s for new calls; keep it with the key",
                 path);
    free(path);
    free(line);
    free(tag);
    free(seed);
    return made;
}

bool keyring_choose(struct keyring *keyring, bool is_key_missing, struct seal_key *chosen,
                    struct error *error)
{
    struct stat status;
    const bool is_damaged = !first_key(keyring, false) && lstat(keyring->path, &status) == 0;
    if (is_damaged)
        log_line(LOG_LEVEL_WARNING, "%s holds no key; put the key back, or delete that file",
                 keyring->path);
    const bool takes_spare = is_key_missing || is_damaged;
    if (!first_key(keyring, takes_spare) && !make_key(keyring, takes_spare, error))
        return false;
    const struct known_key *known = first_key(keyring, takes_spare);
    if (!known)
        return FAIL(error, "the key that was just made has been removed");
    *chosen = known->key;
    return true;
}

static struct keyring *keyring_new(const char *key_file, const char *database)
{
    struct keyring *keyring = mem_zeroed(sizeof *keyring);
    keyring->path = *key_file ? mem_text(key_file) : mem_format("%s-key", database);
    keyring->spare_stem = mem_format("%s-key-spare", database);
    return keyring;
}

static bool check_key_file(struct keyring *keyring, const char *path, bool is_spare,
                           struct error *error)
{
    (void)keyring, (void)is_spare;
    struct stat status;
    return stat(path, &status) != 0 || check_mode(path, &status, error);
}

bool keyring_check(const char *key_file, const char *db_path, struct error *error)
{
    char *database = realpath(db_path, NULL);
    if (!database)
        database = mem_format("%s%s", *db_path == '/' ? "" : "./", db_path);
    struct keyring *keyring = keyring_new(key_file, database);
    const bool is_fit = each_key_file(keyring, check_key_file, error);
    keyring_free(keyring);
    free(database);
    return is_fit;
}

struct keyring *keyring_load(const char *key_file, const char *db_path, struct error *error)
{
    char *database = sodium_init() < 0 ? NULL : realpath(db_path, NULL);
    if (!database) {
        error_set(error, "cannot find the key of %s: %s", db_path, strerror(errno));
        return NULL;
    }
    struct keyring *keyring = keyring_new(key_file, database);
    free(database);
    if (keyring_reload(keyring, error))
        return keyring;
    keyring_free(keyring);
    return NULL;
}

void keyring_free(struct keyring *keyring)
{
    if (!keyring)
        return;
    free(keyring->keys.items);
    free(keyring->spare_stem);
    free(keyring->path);
    free(keyring);
}

const char *keyring_path(const struct keyring *keyring)
{
    return keyring->path;
}
