#include "cli/follow.h"

#include "base/clock.h"
#include "base/log.h"
#include "chat/fences.h"
#include "cli/send_text.h"
#include "message/transcript.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    BATCH_MS = MS_PER_S,
    /* Nothing is read while a batch is posted, so the lines behind it wait in the pipe. */
    MAX_BATCH_BYTES = 256 * 1024,
    READ_BYTES = 16 * 1024,
    RETRY_MS = 250,
    /* How long one message may wait for the gateway. While more input may come, for ever. */
    PATIENCE_AFTER_INPUT_MS = MS_PER_MINUTE,
    PATIENCE_AFTER_SIGNAL_MS = 5 * MS_PER_S,
};

struct follower {
    struct webhook_client *client;
    bool as_code;
    struct transcript *transcript;
    int signals;
    bool is_signalled, at_end;
    int64_t waiting_since_ms;
    bool in_code;                 /* the last batch left a code block open */
    bool looks_revoked, is_muted; /* by the last answer */
};

static int64_t now_ms(void)
{
    return clock_steady_us() / US_PER_MS;
}

/* Waits for input, if `input` is not -1, or for the first signal. Gives the input's events. */
static short await(struct follower *follower, int input, int64_t timeout_ms)
{
    struct pollfd watched[] = {
        {.fd = input, .events = POLLIN},
        {.fd = follower->is_signalled ? -1 : follower->signals, .events = POLLIN},
    };
    poll(watched, COUNT_OF(watched), (int)timeout_ms);
    if (watched[1].revents) {
        follower->is_signalled = true;
        follower->waiting_since_ms = now_ms();
    }
    return watched[0].revents;
}

static bool is_out_of_patience(void *context)
{
    struct follower *follower = context;
    struct stat input;
    const bool writer_has_gone = (await(follower, STDIN_FILENO, 0) & POLLHUP) || follower->at_end ||
                                 (fstat(STDIN_FILENO, &input) == 0 && S_ISREG(input.st_mode));
    const int64_t patience_ms = follower->is_signalled ? PATIENCE_AFTER_SIGNAL_MS
                                : writer_has_gone      ? PATIENCE_AFTER_INPUT_MS
                                                       : NEVER;
    return now_ms() - follower->waiting_since_ms > patience_ms;
}

static void warn_of_news(struct follower *follower, const struct webhook_answer *answer)
{
    if (answer->looks_revoked && !follower->looks_revoked)
        webhook_client_warn_of_revocation();
    if (answer->is_muted && !follower->is_muted)
        log_line(LOG_LEVEL_WARNING, "lines are being muted; 'chatquota status' lists the mutes");
    follower->looks_revoked = answer->looks_revoked;
    follower->is_muted = answer->is_muted;
}

/*
 * A post whose answer was lost is made again, since a double is better than a loss. A requestId
 * would prevent the double, but a message that has its own cannot be merged.
 */
static bool post_until_stored(struct follower *follower, const char *text, struct error *error)
{
    follower->waiting_since_ms = now_ms();
    struct error reported = {""};
    for (;; await(follower, -1, RETRY_MS)) {
        struct webhook_answer answer;
        const bool is_answered = webhook_client_post(
            follower->client, json_pack("{s:s}", "text", text), NULL, &answer, error);
        if (answer.is_stored) {
            if (*reported.message)
                log_line(LOG_LEVEL_INFO, "the gateway takes messages again");
            warn_of_news(follower, &answer);
            return true;
        }
        if (is_answered)
            webhook_client_complain(&answer, error);
        if (!answer.is_worth_retrying || is_out_of_patience(follower))
            return FAIL(error, "the last lines were not sent: %s", error->message);
        if (strcmp(reported.message, error->message) != 0)
            log_line(LOG_LEVEL_WARNING, "%s; trying again", error->message);
        reported = *error;
    }
}

/* Takes the batch's text. Each message closes its code block, so the next opens it again. */
static char *take_batch(struct follower *follower)
{
    char *lines = transcript_take(follower->transcript);
    const char *after_closing = follower->in_code ? text_after(lines, "```") : NULL;
    const bool reopens = follower->in_code && !after_closing && lines[strspn(lines, " \t\n")];
    char *text = mem_format("%s%s", reopens ? "```\n" : "", after_closing ? after_closing : lines);
    follower->in_code ^= !follower->as_code && fences_open_in_chat(lines);
    free(lines);
    return text;
}

static bool post_batch(struct follower *follower, struct error *error)
{
    char *text = take_batch(follower);
    struct markup_parts parts = {0};
    send_text_split(text, follower->as_code, &parts);
    free(text);
    bool is_stored = true;
    for (size_t i = 0; is_stored && i < parts.texts.count; i++)
        is_stored = post_until_stored(follower, parts.texts.items[i], error);
    markup_parts_release(&parts);
    return is_stored;
}

static bool read_some(struct follower *follower, struct error *error)
{
    char bytes[READ_BYTES];
    const ssize_t size = read(STDIN_FILENO, bytes, sizeof bytes);
    if (size < 0)
        return errno == EAGAIN || FAIL(error, "cannot read standard input: %s", strerror(errno));
    transcript_write(follower->transcript, bytes, (size_t)size);
    follower->at_end = size == 0;
    return true;
}

/* Waits for input, and reads for a second from then. */
static bool read_batch(struct follower *follower, struct error *error)
{
    await(follower, STDIN_FILENO, -1);
    const int64_t due_ms = now_ms() + BATCH_MS;
    while (!follower->at_end && !follower->is_signalled && now_ms() < due_ms &&
           transcript_scrolled_bytes(follower->transcript) < MAX_BATCH_BYTES)
        if (await(follower, STDIN_FILENO, max_i64(due_ms - now_ms(), 0)) &&
            !read_some(follower, error))
            return false;
    return true;
}

/* Reads what waits in the pipe, but does not keep up with a writer that goes on. */
static bool read_rest(struct follower *follower, struct error *error)
{
    for (int reads = 0; reads < MAX_BATCH_BYTES / READ_BYTES; reads++)
        if (!follower->at_end && await(follower, STDIN_FILENO, 0) && !read_some(follower, error))
            return false;
    return true;
}

static bool post_lines(struct follower *follower, struct error *error)
{
    bool is_read;
    while ((is_read = read_batch(follower, error)) && !follower->at_end &&
           !follower->is_signalled) {
        transcript_settle(follower->transcript);
        if (!post_batch(follower, error))
            return false;
    }
    is_read = is_read && read_rest(follower, error);
    const struct error reading = *error;
    transcript_finish(follower->transcript);
    return post_batch(follower, error) && (is_read || FAIL(error, "%s", reading.message));
}

bool follow_input(const struct invocation *invocation, struct webhook_client *client,
                  struct error *error)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    sigprocmask(SIG_BLOCK, &stops, NULL);
    struct follower follower = {
        .client = client,
        .as_code = invocation_flag(invocation, "code"),
        .signals = signalfd(-1, &stops, SFD_CLOEXEC),
    };
    if (follower.signals < 0)
        return FAIL(error, "cannot watch for signals: %s", strerror(errno));
    follower.transcript = transcript_new();
    webhook_client_await_receipts(client, is_out_of_patience, &follower);
    const bool is_stored = post_lines(&follower, error);
    transcript_free(follower.transcript);
    close(follower.signals);
    return is_stored;
}
