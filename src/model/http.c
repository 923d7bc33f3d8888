#include "model/http.h"

#include "base/library.h"
#include "base/quantity.h"

#include <curl/curl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_REDIRECTS = 10, PATIENCE_SECONDS = 20, SLOWEST_BYTES_A_SECOND = 1024 };
enum { HTTP_OK = 200, HTTP_PARTIAL = 206, HTTP_PAST_THE_END = 416 };

struct dp_curl {
    CURLcode (*global_init)(long flags);
    CURL *(*create)(void);
    CURLcode (*set)(CURL *handle, CURLoption option, ...);
    CURLcode (*perform)(CURL *handle);
    CURLcode (*info)(CURL *handle, CURLINFO what, ...);
    void (*destroy)(CURL *handle);
    const char *(*explain)(CURLcode code);
    CURL *handle;
    char error[CURL_ERROR_SIZE];
};

static const struct dp_symbol symbols[] = {
    {"curl_global_init", offsetof(struct dp_curl, global_init), DP_REQUIRED},
    {"curl_easy_init", offsetof(struct dp_curl, create), DP_REQUIRED},
    {"curl_easy_setopt", offsetof(struct dp_curl, set), DP_REQUIRED},
    {"curl_easy_perform", offsetof(struct dp_curl, perform), DP_REQUIRED},
    {"curl_easy_getinfo", offsetof(struct dp_curl, info), DP_REQUIRED},
    {"curl_easy_cleanup", offsetof(struct dp_curl, destroy), DP_REQUIRED},
    {"curl_easy_strerror", offsetof(struct dp_curl, explain), DP_REQUIRED},
};

/* One request and what has come of it. */
struct transfer {
    struct dp_curl *curl;
    struct dp_text *body;
    int64_t start, count;      /* what is wanted */
    int64_t range_start, size; /* from Content-Range */
    int64_t received;
    bool stopped; /* by us, since the rest is not wanted */
};

static long response_code(struct dp_curl *curl)
{
    long code = 0;
    curl->info(curl->handle, CURLINFO_RESPONSE_CODE, &code);
    return code;
}

/* Reads "Content-Range: bytes FIRST-LAST/SIZE". */
static size_t take_header(char *bytes, size_t one, size_t count, void *context)
{
    struct transfer *transfer = context;
    char line[128] = "";
    memcpy(line, bytes, count < sizeof line ? count : sizeof line - 1);
    const char *value = dp_after_any_case(line, "content-range:");
    const char *size = value ? strchr(value, '/') : NULL;
    if (size) {
        size++;
        value += strcspn(value, "0123456789/");
        dp_scan_integer(&value, 10, &transfer->range_start);
        dp_scan_integer(&size, 10, &transfer->size);
    }
    return one * count;
}

/* Keeps the wanted part, whether the server sends that range or everything. */
static size_t take_body(char *bytes, size_t one, size_t count, void *context)
{
    struct transfer *transfer = context;
    long code = response_code(transfer->curl);
    int64_t offset = transfer->received + (code == HTTP_PARTIAL ? transfer->start : 0);
    int64_t first = dp_most(transfer->start - offset, 0);
    int64_t room = dp_most(transfer->start + transfer->count - offset, 0);
    int64_t last = dp_least(room, (int64_t)count);

    transfer->received += (int64_t)count;
    if (first < last)
        dp_text_add_bytes(transfer->body, bytes + first, (size_t)(last - first));
    transfer->stopped = room < (int64_t)count;
    return transfer->stopped ? 0 : one * count;
}

static devpick_status load_curl(struct dp_curl *curl)
{
    static pthread_mutex_t starting = PTHREAD_MUTEX_INITIALIZER; /* for libcurl before 7.84 */
    if (dp_library_load("libcurl.so.4", symbols, DP_COUNT(symbols), curl))
        return dp_fail(DEVPICK_ERROR_FAILED, "reading a URL needs libcurl: %s", dp_error_message());
    pthread_mutex_lock(&starting);
    CURLcode code = curl->global_init(CURL_GLOBAL_DEFAULT);
    pthread_mutex_unlock(&starting);
    curl->handle = code ? NULL : curl->create();
    if (!curl->handle)
        return dp_fail(DEVPICK_ERROR_FAILED, "libcurl did not start");

    curl->set(curl->handle, CURLOPT_NOSIGNAL, 1L);
    curl->set(curl->handle, CURLOPT_USERAGENT, "devpick/" DEVPICK_VERSION);
    curl->set(curl->handle, CURLOPT_CONNECTTIMEOUT, (long)PATIENCE_SECONDS);
    curl->set(curl->handle, CURLOPT_LOW_SPEED_TIME, (long)PATIENCE_SECONDS);
    curl->set(curl->handle, CURLOPT_LOW_SPEED_LIMIT, (long)SLOWEST_BYTES_A_SECOND);
    curl->set(curl->handle, CURLOPT_ERRORBUFFER, curl->error);
    curl->set(curl->handle, CURLOPT_HEADERFUNCTION, take_header);
    curl->set(curl->handle, CURLOPT_WRITEFUNCTION, take_body);
    return DEVPICK_OK;
}

static devpick_status start(struct dp_http *http)
{
    if (http->curl)
        return DEVPICK_OK;
    http->curl = calloc(1, sizeof *http->curl);
    if (!http->curl)
        return dp_fail_memory();
    devpick_status status = load_curl(http->curl);
    if (status)
        dp_http_close(http);
    return status;
}

/* What follows a host's name that can only be this machine's, or NULL. */
static const char *after_loopback(const char *host)
{
    const char *rest = dp_after(host, "127");
    for (int i = 0; rest && i < 3; i++) {
        int64_t number;
        rest = dp_after(rest, ".");
        if (rest && !(dp_scan_integer(&rest, 10, &number) && number <= UINT8_MAX))
            return NULL;
    }
    rest = rest ? rest : dp_after(host, "[::1]");
    return rest ? rest : dp_after_any_case(host, "localhost");
}

bool dp_http_is_loopback(const char *url)
{
    const char *host = strstr(url, "://");
    const char *rest = host ? after_loopback(host + strlen("://")) : NULL;
    if (rest && *rest == ':')
        rest += 1 + strspn(rest + 1, "0123456789");
    return rest && (!*rest || *rest == '/');
}

static devpick_status authorise(struct dp_http *http, const char *url)
{
    struct dp_curl *curl = http->curl;
    const char *given = http->token_for(url);
    struct dp_path copy = dp_path("%s", given ? given : "");
    const char *token = dp_trim(copy.text);
    if (strpbrk(token, " \t\r\n"))
        return dp_fail(DEVPICK_ERROR_ARGUMENT, "the access token has a space or line break in it");
    curl->set(curl->handle, CURLOPT_XOAUTH2_BEARER, *token ? token : NULL);
    curl->set(curl->handle, CURLOPT_HTTPAUTH, *token ? CURLAUTH_BEARER : CURLAUTH_BASIC);
    return DEVPICK_OK;
}

static devpick_status perform(struct dp_http *http, const char *url, struct transfer *transfer)
{
    struct dp_curl *curl = http->curl;
    devpick_status status = authorise(http, url);
    if (status)
        return status;
    transfer->body->length = 0;
    curl->error[0] = '\0';
    curl->set(curl->handle, CURLOPT_URL, url);
    /* A proxy would carry a token that is meant for this machine to another. */
    curl->set(curl->handle, CURLOPT_PROXY, dp_http_is_loopback(url) ? "" : NULL);
    curl->set(curl->handle, CURLOPT_HEADERDATA, transfer);
    curl->set(curl->handle, CURLOPT_WRITEDATA, transfer);
    CURLcode code = curl->perform(curl->handle);
    if (code && !transfer->stopped)
        return dp_fail(DEVPICK_ERROR_FAILED, "%s",
                       *curl->error ? curl->error : curl->explain(code));
    return dp_settle(DEVPICK_OK);
}

static devpick_status refuse(long code)
{
    const char *meaning = code == 401 || code == 403 ? ": " DP_HTTP_DENIED
                          : code == 404              ? ": there is no such file"
                          : code == 429              ? ": too many requests; try again later"
                                                     : "";
    return dp_fail(DEVPICK_ERROR_FILE, "the server answered HTTP %ld%s", code, meaning);
}

static devpick_status conclude(const struct transfer *transfer, struct dp_http_exchange *exchange)
{
    struct dp_curl *curl = transfer->curl;
    long code = response_code(curl);
    exchange->ranges_work = code == HTTP_PARTIAL;
    exchange->size = transfer->size;
    if (code == HTTP_OK) {
        curl_off_t length = DP_UNKNOWN;
        curl->info(curl->handle, CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &length);
        exchange->size = length;
    } else if (code == HTTP_PAST_THE_END) {
        exchange->body.length = 0;
    } else if (code != HTTP_PARTIAL) {
        return refuse(code);
    } else if (transfer->range_start != transfer->start) {
        return dp_fail(DEVPICK_ERROR_FAILED, "the server sent another range than was asked for");
    }
    return DEVPICK_OK;
}

/* Redirects are followed here, not by libcurl, so that each address gets its own token or none. */
static devpick_status get(struct dp_http *http, struct dp_http_exchange *exchange,
                          struct transfer wanted, const char *range)
{
    devpick_status status = start(http);
    if (status)
        return status;
    struct dp_curl *curl = wanted.curl = http->curl;
    wanted.body = &exchange->body;
    wanted.range_start = wanted.size = DP_UNKNOWN;
    curl->set(curl->handle, CURLOPT_RANGE, range);
    for (int hops = 0; hops <= MOST_REDIRECTS; hops++) {
        const char *url = dp_text_get(&exchange->url);
        struct transfer transfer = wanted;
        char *next = NULL;
        if ((status = perform(http, url, &transfer)))
            return status;
        curl->info(curl->handle, CURLINFO_REDIRECT_URL, &next);
        if (!next)
            return conclude(&transfer, exchange);
        if (!dp_after_any_case(next, "https://") &&
            !(dp_after_any_case(next, "http://") && dp_after_any_case(url, "http://")))
            return dp_fail(DEVPICK_ERROR_FAILED,
                           "the server redirects to %.80s, which is not HTTPS", next);
        exchange->url.length = 0;
        dp_text_add(&exchange->url, "%s", next);
    }
    return dp_fail(DEVPICK_ERROR_FAILED, "the server redirects more than %d times", MOST_REDIRECTS);
}

devpick_status dp_http_get_range(struct dp_http *http, struct dp_http_exchange *exchange,
                                 int64_t start, int64_t count)
{
    return get(http, exchange, (struct transfer){.start = start, .count = count},
               dp_path("%" PRId64 "-%" PRId64, start, start + count - 1).text);
}

devpick_status dp_http_get(struct dp_http *http, struct dp_http_exchange *exchange, int64_t limit)
{
    return get(http, exchange, (struct transfer){.count = limit}, NULL);
}

void dp_http_exchange_free(struct dp_http_exchange *exchange)
{
    free(exchange->url.data);
    free(exchange->body.data);
}

void dp_http_close(struct dp_http *http)
{
    if (http->curl && http->curl->handle)
        http->curl->destroy(http->curl->handle);
    free(http->curl);
    http->curl = NULL;
}
