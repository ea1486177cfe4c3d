#include "gateway/http/sockets.h"

#include "base/systemd.h"

#include <errno.h>
#include <linux/filter.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stddef.h>

#define ACCEPTOR_OPTIONS (LEV_OPT_CLOSE_ON_FREE | LEV_OPT_CLOSE_ON_EXEC)

enum {
    ALREADY_LISTENING = 0, /* in place of a backlog */
};

static struct listening_socket *add(struct listening_sockets *sockets,
                                    struct evconnlistener *acceptor)
{
    struct listening_socket *socket = ARRAY_PUSH(&sockets->list);
    *socket = (struct listening_socket){.acceptor = acceptor,
                                        .address.size = sizeof socket->address.socket};
    const evutil_socket_t fd = evconnlistener_get_fd(acceptor);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    getsockname(fd, (struct sockaddr *)&socket->address.socket, &socket->address.size);
    return socket;
}

static bool has_option(int fd, int option, int wanted)
{
    int value = 0;
    return getsockopt(fd, SOL_SOCKET, option, &value, &(socklen_t){sizeof value}) == 0 &&
           value == wanted;
}

static bool take_passed(struct event_base *base, struct listening_sockets *sockets, bool is_tls,
                        struct error *error)
{
    const int end = SYSTEMD_FIRST_SOCKET + systemd_take_sockets();
    for (int fd = SYSTEMD_FIRST_SOCKET; fd < end; fd++) {
        if (!has_option(fd, SO_PROTOCOL, IPPROTO_TCP) || !has_option(fd, SO_ACCEPTCONN, 1))
            return FAIL(error, "systemd passed a socket that does not listen on TCP; give "
                               "chatquota.socket a ListenStream with a port, and Accept=no");
        evutil_make_socket_nonblocking(fd);
        struct listening_socket *socket =
            add(sockets, mem_checked(evconnlistener_new(base, NULL, NULL, ACCEPTOR_OPTIONS,
                                                        ALREADY_LISTENING, fd)));
        socket->is_passed = true;
        socket->is_tls = is_tls;
    }
    return true;
}

static bool is_same(const struct address *a, const struct address *b)
{
    return strcmp(address_format(a).text, address_format(b).text) == 0;
}

static const char *cure_for(const struct listening_sockets *sockets, int cause)
{
    if (cause != EADDRINUSE)
        return "choose another address with --listen";
    return sockets->list.count && sockets->list.items[0].is_passed
               ? "give ListenStream in chatquota.socket the same address, or stop what uses it"
               : "stop what uses it, or choose another with --listen";
}

/* The result lasts until the next socket is added. */
static struct listening_socket *find_or_bind(struct event_base *base,
                                             struct listening_sockets *sockets,
                                             const struct address *address, struct error *error)
{
    for (size_t i = 0; i < sockets->list.count; i++)
        if (sockets->list.items[i].is_passed && is_same(&sockets->list.items[i].address, address))
            return &sockets->list.items[i];
    struct evconnlistener *acceptor =
        evconnlistener_new_bind(base, NULL, NULL, ACCEPTOR_OPTIONS | LEV_OPT_REUSEABLE, SOMAXCONN,
                                (const struct sockaddr *)&address->socket, (int)address->size);
    if (acceptor)
        return add(sockets, acceptor);
    const int cause = errno;
    error_set(error, "cannot listen on %s: %s; %s", address_format(address).text, strerror(cause),
              cure_for(sockets, cause));
    return NULL;
}

static bool is_left_open(const struct address *listen)
{
    struct config *defaults = config_new();
    const bool is_default = is_same(listen, &defaults->gateway.listen);
    config_free(defaults);
    return is_default || strcmp(strrchr(address_format(listen).text, ':'), ":0") == 0;
}

/* Call it when the list has only the passed sockets. */
static struct address main_address(const struct listening_sockets *sockets,
                                   const struct config *config)
{
    for (size_t i = 0; i < sockets->list.count; i++) {
        const struct address *passed = &sockets->list.items[i].address;
        bool is_named = is_same(passed, &config->gateway.tls_listen);
        const struct project_listener *listener;
        MAP_EACH (listener, &config->project_listeners)
            is_named |= is_same(passed, &listener->address);
        if (!is_named && is_left_open(&config->gateway.listen))
            return *passed;
    }
    return config->gateway.listen;
}

static struct phrase url_of(const struct listening_socket *socket)
{
    return phrase_of("http%s://%s", socket->is_tls ? "s" : "",
                     address_format(&socket->address).text);
}

bool sockets_open(struct event_base *base, const struct config *config,
                  struct listening_sockets *sockets, struct error *error)
{
    const bool all_tls = config->gateway.tls_cert[0] && !config->gateway.tls_listen.size;
    if (!take_passed(base, sockets, all_tls, error))
        return false;

    const struct address address = main_address(sockets, config);
    struct listening_socket *socket = find_or_bind(base, sockets, &address, error);
    if (!socket)
        return false;
    socket->is_tls = all_tls;
    sockets->url = url_of(socket);

    if (config->gateway.tls_listen.size) {
        socket = find_or_bind(base, sockets, &config->gateway.tls_listen, error);
        if (!socket)
            return false;
        socket->is_tls = true;
        sockets->tls_url = url_of(socket);
    }
    const struct project_listener *listener;
    MAP_EACH (listener, &config->project_listeners) {
        socket = find_or_bind(base, sockets, &listener->address, error);
        if (!socket)
            return false;
        socket->is_tls = all_tls;
        TEXT_COPY(socket->project, listener->project);
    }
    return true;
}

void socket_stop_accepting(const struct listening_socket *socket)
{
    evconnlistener_disable(socket->acceptor);
    /* With no callback, the end of a pause cannot enable it again. */
    evconnlistener_set_cb(socket->acceptor, NULL, NULL);
}

void socket_ignore_new_callers(const struct listening_socket *socket)
{
    struct sock_filter drop_syn[] = {
        BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(struct tcphdr, th_flags)),
        BPF_JUMP(BPF_JMP | BPF_JSET | BPF_K, TH_SYN, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, 0),
        BPF_STMT(BPF_RET | BPF_K, UINT32_MAX),
    };
    const struct sock_fprog filter = {COUNT_OF(drop_syn), drop_syn};
    setsockopt(evconnlistener_get_fd(socket->acceptor), SOL_SOCKET, SO_ATTACH_FILTER, &filter,
               sizeof filter);
}

bool socket_close_if_empty(const struct listening_socket *socket)
{
    struct pollfd queue = {.fd = evconnlistener_get_fd(socket->acceptor), .events = POLLIN};
    if (poll(&queue, 1, 0) != 0)
        return false;
    shutdown(queue.fd, SHUT_RD);
    socket_stop_accepting(socket);
    return true;
}
