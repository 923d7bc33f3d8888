#include "base/ticker.h"

#include "base/clock.h"
#include "base/file.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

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
    while (!ticker->stopping) {
        double due = dp_now() + ticker->interval;
        struct timespec until = {.tv_sec = (time_t)due};
        until.tv_nsec = (long)((due - (double)until.tv_sec) * 1e9);
        if (pthread_cond_timedwait(&ticker->changed, &ticker->mutex, &until) != 0)
            ticker->tick(ticker->context);
    }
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
    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&made->changed, &attributes);
    pthread_condattr_destroy(&attributes);

    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    int error = pthread_create(&made->thread, NULL, run, made);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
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
