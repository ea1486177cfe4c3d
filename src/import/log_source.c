#include "import/log_source.h"

#include "base/mem.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct log_source {
    gzFile file;
    int64_t file_size;
    int64_t line_number;
    bool ended;
    size_t start, end;
    char window[3 * LOG_LONGEST_ENTRY + 1];
};

struct log_source *log_source_open(const char *path, struct error *error)
{
    const int fd = strcmp(path, "-") == 0 ? dup(STDIN_FILENO) : open(path, O_RDONLY | O_CLOEXEC);
    gzFile file = fd < 0 ? NULL : gzdopen(fd, "rb");
    if (!file) {
        error_set(error, "cannot open it: %s", strerror(errno));
        return NULL;
    }
    struct stat status;
    struct log_source *source = mem_zeroed(sizeof *source);
    source->file = file;
    source->file_size = fstat(fd, &status) == 0 ? status.st_size : 0;
    source->line_number = 1;

    size_t size;
    if (text_after(log_source_peek(source, &size), BYTE_ORDER_MARK))
        log_source_skip(source, strlen(BYTE_ORDER_MARK));
    return source;
}

bool log_source_close(struct log_source *source, struct error *error)
{
    int fault;
    const char *why = strchr(gzerror(source->file, &fault), ' '); /* after zlib's name for it */
    if (fault != Z_OK)
        error_set(error, "%s:%s", fault == Z_ERRNO ? "cannot read it" : "its gzip data is damaged",
                  why ? why : "");
    gzclose(source->file);
    free(source);
    return fault == Z_OK;
}

static void refill(struct log_source *source)
{
    source->end -= source->start;
    memmove(source->window, source->window + source->start, source->end);
    source->start = 0;

    const size_t room = sizeof source->window - 1 - source->end;
    const size_t size = gzfread(source->window + source->end, 1, room, source->file);
    source->end += size;
    source->window[source->end] = '\0';
    source->ended = size < room;
}

const char *log_source_peek(struct log_source *source, size_t *size)
{
    if (source->end - source->start < LOG_LONGEST_ENTRY && !source->ended)
        refill(source);
    *size = source->end - source->start;
    return source->window + source->start;
}

const char *log_source_peek_line(struct log_source *source, size_t *size)
{
    const char *line = log_source_peek(source, size);
    const size_t length = strcspn(line, "\r\n");
    /* A crash can leave a run of zero bytes in a log. It counts as one line. */
    size_t end = length + 1 + (line[length] == '\r' && line[length + 1] == '\n');
    while (end < *size && !line[length] && !line[end])
        end++;
    *size = end < *size ? end : *size;
    return line;
}

void log_source_skip(struct log_source *source, size_t size)
{
    const char *cursor = source->window + source->start, *end = cursor + size;
    for (; (cursor = memchr(cursor, '\n', (size_t)(end - cursor))); cursor++)
        source->line_number++;
    source->start += size;
}

void log_source_skip_line(struct log_source *source)
{
    for (bool cut = true; cut;) {
        size_t size;
        const char *line = log_source_peek_line(source, &size);
        cut = size >= LOG_LONGEST_ENTRY && !strchr("\r\n", line[size - 1]);
        log_source_skip(source, size);
    }
}

int64_t log_source_line_number(const struct log_source *source)
{
    return source->line_number;
}

double log_source_progress(const struct log_source *source)
{
    return source->file_size ? (double)gzoffset(source->file) / (double)source->file_size : 0;
}
