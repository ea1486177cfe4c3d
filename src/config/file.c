#include "config/file.h"

#include <ctype.h>
#include <errno.h>
#include <ini.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <unistd.h>

#define SYSTEM_FILE "/etc/chatquota/chatquota.conf"

enum {
    LONGEST_SECTION = 48, /* inih cuts a longer one without a word */
};

struct settings_reading {
    struct config *config;
    FILE *file;
    int line;
    struct error *error;
    bool failed;
};

static bool check_line(const char *line, size_t length, size_t room, struct error *error)
{
    if (memchr(line, '\0', length))
        return FAIL(error, "this is not a text file in UTF-8");
    const char *line_end = line + strcspn(line, "\r");
    if (line_end[strspn(line_end, "\r\n \t")])
        return FAIL(error, "the line ends in a lone carriage return; save it with LF or CRLF");
    if (strcspn(line, "\r\n") > room - 2 && line[0] != ';' && line[0] != '#')
        return FAIL(error, "the line is longer than %zu bytes", room - 2);
    if (line[0] == '[' && strchr(line, ']') && strcspn(line + 1, "]") > LONGEST_SECTION)
        return FAIL(error, "a section's name has at most %d bytes; use --set for a longer one",
                    LONGEST_SECTION);
    return true;
}

/* Leaves out the indent, which inih would take for a continued value. Text from a web page has
 * no-break spaces, which look like any other. It never fills the buffer, since inih from r59
 * would then discard the next line as the rest of this one. */
static void copy_plainly(char *buffer, size_t room, const char *line)
{
    size_t length = 0;
    while (*line && length + 2 < room) {
        const char *after_space = text_after(line, "\u00a0");
        buffer[length] = *(after_space ? " " : line);
        line = after_space ? after_space : line + 1;
        length += length > 0 || !isblank((unsigned char)buffer[0]);
    }
    buffer[length] = '\0';
}

/* Feeds inih whole lines. */
static char *next_line(char *buffer, int room, void *context)
{
    struct settings_reading *reading = context;
    char *line = NULL;
    size_t capacity = 0;
    const ssize_t length = reading->failed ? -1 : getline(&line, &capacity, reading->file);
    if (length >= 0) {
        const char *after_mark = reading->line ? NULL : text_after(line, "\ufeff");
        const char *start = after_mark ? after_mark : line;
        const size_t indent = (size_t)(start - line) + strspn(start, " \t");
        reading->line++;
        reading->failed =
            !check_line(line + indent, (size_t)length - indent, (size_t)room, reading->error);
        copy_plainly(buffer, (size_t)room, start);
    }
    free(line);
    return length < 0 || reading->failed ? NULL : buffer;
}

static void make_lower(char *text)
{
    for (; *text; text++)
        *text = (char)tolower((unsigned char)*text);
}

/* "label" in [space AAAA] or [space.AAAA] becomes "space.AAAA.label". Only AAAA keeps its case. */
static char *setting_name(const char *section, const char *key)
{
    char kind[LONGEST_SECTION + 2] = "", own_name[LONGEST_SECTION + 2] = "", rest[2] = "";
    sscanf(section, " %49[^. \t]%*[. \t]%49s %1s", kind, own_name, rest);
    make_lower(kind);
    const char *slash = strchr(own_name, '/');
    char *name = rest[0]       ? mem_format("%s.%s", section, key)
                 : own_name[0] ? mem_format("%s.%s.%s", kind, slash ? slash + 1 : own_name, key)
                               : mem_format("%s.%s", kind, key);
    make_lower(name + strlen(name) - strlen(key));
    return name;
}

static bool begins_comment(const char *value, const char *at, bool is_label)
{
    const bool begins_word = at == value || isblank((unsigned char)at[-1]);
    return *at == '#' && begins_word && (!is_label || !at[1] || isblank((unsigned char)at[1]));
}

/* Takes off quotes, and the comments that inih leaves. A label may have words such as "#ops". */
static char *bare_value(const char *value, bool is_label)
{
    const char *closing_quote = value[0] == '"' ? strchr(value + 1, '"') : NULL;
    const char *end = closing_quote ? closing_quote : value;
    while (*end && !begins_comment(value, end, is_label))
        end++;
    while (end > value && isblank((unsigned char)end[-1]))
        end--;
    const size_t length = (size_t)(end - value);
    return closing_quote && end[-1] == '"' ? mem_copy(value + 1, length - 2)
                                           : mem_copy(value, length);
}

static int take_setting(void *context, const char *section, const char *key, const char *value)
{
    struct settings_reading *reading = context;
    char *bare = bare_value(value, strcasecmp(key, "label") == 0);
    char *name = setting_name(section, key);
    reading->failed =
        !(*section ? config_set(reading->config, name, bare, reading->error)
                   : FAIL(reading->error, "'%s' comes before any section, such as [gateway]", key));
    free(name);
    free(bare);
    return !reading->failed;
}

bool config_read_file(struct config *config, const char *path, struct error *error)
{
    struct settings_reading reading = {.config = config, .file = fopen(path, "re"), .error = error};
    if (!reading.file)
        return FAIL(error, "cannot read the settings in %s: %s", path, strerror(errno));
    const int wrong_line = ini_parse_stream(next_line, &reading, take_setting, &reading);
    const int cause = ferror(reading.file) ? errno : 0;
    fclose(reading.file);

    if (cause)
        return FAIL(error, "cannot read the settings in %s: %s", path, strerror(cause));
    if (wrong_line && !(reading.failed && wrong_line == reading.line))
        return FAIL(error, "%s:%d: expected [section] or key = value", path, wrong_line);
    return !reading.failed || FAIL(error, "%s:%d: %s", path, reading.line, error->message);
}

static char *xdg_path(const char *variable, const char *under_home, const char *name)
{
    const char *base = getenv(variable), *home = getenv("HOME");
    return base && *base ? mem_format("%s/chatquota/%s", base, name)
                         : mem_format("%s/%s/chatquota/%s", home ? home : "", under_home, name);
}

char *config_find_file(void)
{
    char *own = xdg_path("XDG_CONFIG_HOME", ".config", "chatquota.conf");
    if (access(own, F_OK) == 0)
        return own;
    free(own);
    return access(SYSTEM_FILE, F_OK) == 0 ? mem_text(SYSTEM_FILE) : NULL;
}

char *config_find_database(const struct config *config)
{
    const char *named = getenv("CHATQUOTA_DB");
    if (!named || !*named)
        named = config->gateway.db;
    return *named ? mem_text(named) : xdg_path("XDG_STATE_HOME", ".local/state", "chatquota.db");
}
