#include "base/ticker.h"

#include "base/os.h"

#include <stdlib.h>

struct dp_ticker {
    pthread_t thread;
    pthread_mutex_t mutex;
    pthread_cond_t changed;
    bool stopping;
    double interval;
    void (*tick)(void *context);
    void *context;
};

static void *run(void *argument)
{
    struct dp_ticker *ticker = argument;
    pthread_mutex_lock(&ticker->mutex);
    while (!ticker->stopping)
        if (!dp_os_condition_wait(&ticker->changed, &ticker->mutex, ticker->interval))
            ticker->tick(ticker->context);
    pthread_mutex_unlock(&ticker->mutex);
    return NULL;
}

static void destroy(struct dp_ticker *ticker)
{
    pthread_cond_destroy(&ticker->changed);
    pthread_mutex_destroy(&ticker->mutex);
    free(ticker);
}

devpick_status dp_ticker_start(double interval, void (*tick)(void *context), void *context,
                               struct dp_ticker **ticker)
{
    struct dp_ticker *made = malloc(sizeof *made);
    if (!made)
        return dp_fail_memory();
    *made = (struct dp_ticker){.interval = interval, .tick = tick, .context = context};
    pthread_mutex_init(&made->mutex, NULL);
    dp_os_condition_init(&made->changed);
    int error = dp_os_thread_start(&made->thread, run, made);
    if (error) {
        destroy(made);
        return dp_fail(DEVPICK_ERROR_FAILED, "cannot start a thread: %s", dp_reason(error).text);
    }
    *ticker = made;
    return DEVPICK_OK;
}

void dp_ticker_stop(struct dp_ticker *ticker)
{
    if (!ticker)
        return;
    pthread_mutex_lock(&ticker->mutex);
    ticker->stopping = true;
    pthread_cond_signal(&ticker->changed);
    pthread_mutex_unlock(&ticker->mutex);
    pthread_join(ticker->thread, NULL);
    destroy(ticker);
}
