/* To preload: SLOW_NAME is 127.0.0.1, but a lookup hangs while the file $SLOW_DNS_WHILE exists. */
#include <dlfcn.h>
#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define SLOW_NAME "slow.invalid"

enum {
    POLL_US = 20 * 1000,
};

typedef int lookup(const char *name, const char *service, const struct addrinfo *hints,
                   struct addrinfo **found);

/* NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name): libc's are reserved */
int getaddrinfo(const char *name, const char *service, const struct addrinfo *hints,
                struct addrinfo **found)
{
    lookup *real = (lookup *)dlsym(RTLD_NEXT, "getaddrinfo");
    if (!name || strcmp(name, SLOW_NAME) != 0 || (hints && hints->ai_flags & AI_NUMERICHOST))
        return real(name, service, hints, found);
    const char *path = getenv("SLOW_DNS_WHILE");
    while (path && access(path, F_OK) == 0)
        usleep(POLL_US);
    return real("127.0.0.1", service, hints, found);
}
