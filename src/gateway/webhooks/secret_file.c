#include "gateway/webhooks/secret_file.h"

#include "base/mem.h"
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* systemd puts the files of LoadCredential there. */
static char *full_path(const char *path)
{
    const char *directory = getenv("CREDENTIALS_DIRECTORY");
    return directory && *path != '/' ? mem_format("%s/%s", directory, path) : mem_text(path);
}

bool secret_file_read(const char *setting, const char *given_path, char word[MAX_SECRET_BYTES + 1],
                      struct error *error)
{
    char *path = full_path(given_path), text[MAX_SECRET_BYTES + 1];
    const int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    const ssize_t size = file < 0 ? -1 : read(file, text, sizeof text);
    if (size < 0)
        error_set(error, "cannot read %s as its %s: %s", path, setting, strerror(errno));
    if (file >= 0)
        close(file);
    free(path);
    if (size < 0)
        return false;

    size_t start = 0, end = (size_t)size;
    while (end > 0 && isspace((unsigned char)text[end - 1]))
        end--;
    while (start < end && isspace((unsigned char)text[start]))
        start++;
    bool is_word = start < end && size <= MAX_SECRET_BYTES;
    for (size_t i = start; i < end; i++)
        is_word &= isgraph((unsigned char)text[i]) != 0;
    if (!is_word)
        return FAIL(error,
                    "its %s, %s, must hold one line of 1 to %d ASCII characters, with no spaces",
                    setting, given_path, MAX_SECRET_BYTES);
    *(char *)mempcpy(word, text + start, end - start) = '\0';
    return true;
}

/* systemd's credentials exist only for the service, and only while it runs. */
bool secret_file_is_out_of_reach(const char *given_path)
{
    if (!given_path)
        return false;
    char *path = full_path(given_path);
    const int cause = access(path, R_OK) == 0 ? 0 : errno;
    const bool may_be_credential = *path != '/' || text_after(path, "/run/credentials/");
    free(path);
    return cause == EACCES || (cause == ENOENT && may_be_credential);
}
