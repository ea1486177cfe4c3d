#include "call/sender.h"

#include <arpa/inet.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Reads the literal address that `text` opens with. Gives what follows the address, or NULL. */
static const char *read_address(const char *text, struct sockaddr_storage *socket)
{
    const size_t length = strcspn(text, " /");
    const struct phrase host = phrase_of("%.*s", (int)length, text);
    const bool is_ipv6 = strchr(host.text, ':');
    void *bytes = is_ipv6 ? (void *)&((struct sockaddr_in6 *)socket)->sin6_addr
                          : (void *)&((struct sockaddr_in *)socket)->sin_addr;
    socket->ss_family = is_ipv6 ? AF_INET6 : AF_INET;
    return inet_pton(socket->ss_family, host.text, bytes) == 1 ? text + length : NULL;
}

/* Gives the product, or NULL if the name has no address. */
static const char *split_name(const char *name, struct sockaddr_storage *socket)
{
    const char *rest = read_address(name, socket);
    return rest && *rest != '/' ? rest + strspn(rest, " ") : NULL;
}

const char *sender_product(const char *name)
{
    return split_name(name, &(struct sockaddr_storage){0});
}

bool sender_is_gateway(const char *name)
{
    return strcasecmp(name, GATEWAY_SENDER) == 0;
}

bool sender_parse_name(const char *text, struct phrase *name, struct error *error)
{
    const size_t length = strlen(text);
    char *inert = text_inert(text);
    const bool is_plain = strcmp(inert, text) == 0;
    free(inert);
    if (!length || length >= sizeof name->text || !is_plain || *text == ' ' ||
        text[length - 1] == ' ')
        return FAIL(error,
                    "a name has 1 to %zu bytes of printable text, with no space at either end",
                    sizeof name->text - 1);
    /* Such a name would be taken for that address's, and escape or draw its controls. */
    if (read_address(text, &(struct sockaddr_storage){0}))
        return FAIL(error, "a name may not begin with an address");
    if (sender_is_gateway(text))
        return FAIL(error, "the name '" GATEWAY_SENDER "' is the gateway's own");
    return TEXT_COPY(name->text, text);
}

bool sender_filter_parse(const char *text, struct sender_filter *filter, struct error *error)
{
    *filter = (struct sender_filter){0};
    text += strspn(text, " ");
    size_t length = strlen(text);
    while (length && text[length - 1] == ' ')
        length--;
    /* An empty filter would match every sender, and is most likely a script's unset variable. */
    if (!length || length >= sizeof filter->text)
        return FAIL(error, "a sender has 1 to %zu bytes", sizeof filter->text - 1);
    text_copy(filter->text, length + 1, text);

    const char *rest = read_address(filter->text, &(struct sockaddr_storage){0});
    filter->is_range = rest && *rest != ' ';
    return !filter->is_range || address_range_parse(filter->text, &filter->range, error);
}

bool sender_filter_matches(const struct sender_filter *filter, const char *name)
{
    if (!filter->text[0] || strcasecmp(filter->text, name) == 0)
        return true;
    struct sockaddr_storage socket;
    const char *product = split_name(name, &socket);
    if (!product)
        return false;
    return filter->is_range ? address_range_holds(&filter->range, (struct sockaddr *)&socket)
                            : strcasecmp(filter->text, product) == 0;
}
