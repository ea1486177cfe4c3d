#include "gateway/notify/courier.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/mem.h"
#include "base/units.h"
#include "config/value.h"

#include <curl/curl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <utlist.h>

enum {
    MAX_WAITING = 100,
    TIMEOUT_S = 10,
    MAX_BACKOFF_S = 60,
    MAX_RETRY_AFTER_S = 600,
    /* Counted in rests of a second, so that a process that was only stopped is not fooled. */
    HUNG_AFTER_RESTS = 10,
    HANG_SPACING_S = 600,
};

struct letter {
    char *body;
    bool greets;
    struct letter *prev, *next;
};

struct courier {
    pthread_t thread;
    char *hang_body;
    atomic_bool is_stopping;

    /* The lock covers the rest. */
    pthread_mutex_t lock;
    pthread_cond_t changed;
    char *url;
    struct letter *letters; /* without the letter in flight */
    int64_t waiting;
    bool is_sending;
    int64_t backoff_s, retry_us;
    int32_t rests_since_report; /* -1 before the first report */
    int64_t next_hang_us;
    struct courier_report report;
};

struct try_result {
    struct phrase failure; /* empty if the letter was taken */
    bool blames_letter;
    int64_t retry_after_s;
};

static void letter_free(struct letter *letter)
{
    free(letter->body);
    free(letter);
}

static struct letter *take_first(struct courier *courier)
{
    struct letter *letter = courier->letters;
    DL_DELETE(courier->letters, letter);
    courier->waiting--;
    return letter;
}

static void put_first(struct courier *courier, struct letter *letter)
{
    DL_PREPEND(courier->letters, letter);
    courier->waiting++;
}

static void put_last(struct courier *courier, char *body)
{
    if (courier->waiting >= MAX_WAITING) {
        log_line(LOG_LEVEL_ERROR, "a notice to notify.url_file is lost: %d wait", MAX_WAITING);
        letter_free(take_first(courier));
    }
    struct letter *letter = mem_zeroed(sizeof *letter);
    letter->body = body;
    DL_APPEND(courier->letters, letter);
    courier->waiting++;
}

static size_t ignore_reply(const char *bytes, size_t one, size_t size, void *context)
{
    (void)bytes, (void)one, (void)context;
    return size;
}

static int should_abort(void *context, curl_off_t to_get, curl_off_t got, curl_off_t to_send,
                        curl_off_t sent)
{
    (void)to_get, (void)got, (void)to_send, (void)sent;
    return ((struct courier *)context)->is_stopping;
}

/* The failure is in fixed words, since curl's own and the reply's could quote the URL. */
static struct try_result try_to_post(struct courier *courier, const char *url, const char *body)
{
    CURL *easy = mem_checked(curl_easy_init());
    struct curl_slist *headers =
        mem_checked(curl_slist_append(NULL, "Content-Type: application/json; charset=UTF-8"));
    curl_easy_setopt(easy, CURLOPT_URL, url);
    curl_easy_setopt(easy, CURLOPT_PROXY, value_url_is_loopback(url) ? "" : NULL);
    curl_easy_setopt(easy, CURLOPT_HTTPHEADER, headers);
    curl_easy_setopt(easy, CURLOPT_USERAGENT, "chatquota");
    curl_easy_setopt(easy, CURLOPT_POSTFIELDS, body);
    curl_easy_setopt(easy, CURLOPT_WRITEFUNCTION, ignore_reply);
    curl_easy_setopt(easy, CURLOPT_XFERINFOFUNCTION, should_abort);
    curl_easy_setopt(easy, CURLOPT_XFERINFODATA, courier);
    curl_easy_setopt(easy, CURLOPT_NOPROGRESS, 0L);
    curl_easy_setopt(easy, CURLOPT_NOSIGNAL, 1L);
    curl_easy_setopt(easy, CURLOPT_TIMEOUT, (long)TIMEOUT_S);
#if CURL_AT_LEAST_VERSION(7, 87, 0)
    curl_easy_setopt(easy, CURLOPT_QUICK_EXIT, 1L); /* or a stop would wait for a DNS lookup */
#endif
    const CURLcode code = curl_easy_perform(easy);
    long status = 0;
    curl_off_t retry_after_s = 0;
    curl_easy_getinfo(easy, CURLINFO_RESPONSE_CODE, &status);
    curl_easy_getinfo(easy, CURLINFO_RETRY_AFTER, &retry_after_s);
    curl_easy_cleanup(easy);
    curl_slist_free_all(headers);
    if (status / 100 == 2)
        return (struct try_result){0};
    return (struct try_result){
        status ? phrase_of("HTTP %ld", status) : phrase_of("%s", curl_easy_strerror(code)),
        status == 400 || status == 413 || status == 422, min_i64(retry_after_s, MAX_RETRY_AFTER_S)};
}

static void take_result(struct courier *courier, const struct try_result *result)
{
    const bool failed = *result->failure.text;
    if (result->blames_letter)
        log_line(LOG_LEVEL_ERROR, "a notice to notify.url_file failed for good: %s",
                 result->failure.text);
    else if (failed && strcmp(result->failure.text, courier->report.failure.text) != 0)
        log_line(LOG_LEVEL_ERROR, "a notice to notify.url_file failed, and will be tried again: %s",
                 result->failure.text);
    else if (!failed && *courier->report.failure.text)
        log_line(LOG_LEVEL_INFO, "notices reach notify.url_file again");
    courier->report.failure = result->failure;
    courier->report.has_delivered |= !failed;
    courier->backoff_s = failed ? min_i64(max_i64(2 * courier->backoff_s, 1), MAX_BACKOFF_S) : 0;
    const int64_t wait_s = max_i64(courier->backoff_s, result->retry_after_s);
    courier->retry_us = clock_steady_us() + wait_s * US_PER_S;
}

/* Lets go of the lock while the letter is in flight. */
static void send_first(struct courier *courier)
{
    struct letter *letter = take_first(courier);
    char *url = mem_text(courier->url);
    courier->is_sending = true;
    pthread_mutex_unlock(&courier->lock);
    const struct try_result result = try_to_post(courier, url, letter->body);
    pthread_mutex_lock(&courier->lock);
    courier->is_sending = false;

    const bool is_same_url = strcmp(url, courier->url) == 0;
    free(url);
    if (is_same_url && !courier->is_stopping)
        take_result(courier, &result);
    if (*result.failure.text && (is_same_url ? !result.blames_letter : !letter->greets))
        put_first(courier, letter);
    else
        letter_free(letter);
}

static void rest(struct courier *courier)
{
    struct timespec until;
    clock_gettime(CLOCK_MONOTONIC, &until);
    until.tv_sec++;
    if (pthread_cond_timedwait(&courier->changed, &courier->lock, &until) == 0 ||
        courier->rests_since_report < 0 || ++courier->rests_since_report != HUNG_AFTER_RESTS ||
        clock_steady_us() < courier->next_hang_us)
        return;
    courier->next_hang_us = clock_steady_us() + (int64_t)HANG_SPACING_S * US_PER_S;
    courier->report.told_of_hang = true;
    put_last(courier, mem_text(courier->hang_body));
}

static bool is_due(const struct courier *courier)
{
    return courier->letters && clock_steady_us() >= courier->retry_us;
}

static void *work(void *context)
{
    struct courier *courier = context;
    pthread_mutex_lock(&courier->lock);
    while (!courier->is_stopping)
        (is_due(courier) ? send_first : rest)(courier);
    pthread_mutex_unlock(&courier->lock);
    return NULL;
}

static void unlock_and_wake(struct courier *courier)
{
    pthread_cond_signal(&courier->changed);
    pthread_mutex_unlock(&courier->lock);
}

void courier_set_url(struct courier *courier, const char *url, char *greeting_body)
{
    pthread_mutex_lock(&courier->lock);
    free(courier->url);
    courier->url = mem_text(url);
    courier->report = (struct courier_report){0};
    courier->backoff_s = courier->retry_us = 0;
    if (courier->letters && courier->letters->greets)
        letter_free(take_first(courier));
    if (greeting_body) {
        struct letter *letter = mem_zeroed(sizeof *letter);
        letter->body = greeting_body;
        letter->greets = true;
        put_first(courier, letter);
    }
    unlock_and_wake(courier);
}

void courier_post(struct courier *courier, char *body)
{
    pthread_mutex_lock(&courier->lock);
    put_last(courier, body);
    unlock_and_wake(courier);
}

void courier_hurry(struct courier *courier)
{
    pthread_mutex_lock(&courier->lock);
    courier->retry_us = 0;
    unlock_and_wake(courier);
}

struct courier_report courier_report(struct courier *courier)
{
    pthread_mutex_lock(&courier->lock);
    struct courier_report report = courier->report;
    report.is_busy = courier->is_sending || is_due(courier);
    courier->report.told_of_hang = false;
    courier->rests_since_report = 0;
    pthread_mutex_unlock(&courier->lock);
    return report;
}

static void release(struct courier *courier)
{
    while (courier->letters)
        letter_free(take_first(courier));
    pthread_cond_destroy(&courier->changed);
    pthread_mutex_destroy(&courier->lock);
    free(courier->url);
    free(courier->hang_body);
    free(courier);
}

struct courier *courier_new(char *hang_body, struct error *error)
{
    struct courier *courier = mem_zeroed(sizeof *courier);
    courier->hang_body = hang_body;
    courier->rests_since_report = -1;
    pthread_mutex_init(&courier->lock, NULL);
    pthread_condattr_t steady;
    pthread_condattr_init(&steady);
    pthread_condattr_setclock(&steady, CLOCK_MONOTONIC);
    pthread_cond_init(&courier->changed, &steady);
    pthread_condattr_destroy(&steady);
    const int cause = pthread_create(&courier->thread, NULL, work, courier);
    if (!cause)
        return courier;
    error_set(error, "cannot start the thread for notify.url_file: %s", strerror(cause));
    release(courier);
    return NULL;
}

void courier_free(struct courier *courier)
{
    if (!courier)
        return;
    pthread_mutex_lock(&courier->lock);
    courier->is_stopping = true;
    unlock_and_wake(courier);
    pthread_join(courier->thread, NULL);
    if (courier->waiting)
        log_line(LOG_LEVEL_ERROR, "%s never reached notify.url_file",
                 count_of(courier->waiting, "notice").text);
    release(courier);
}
