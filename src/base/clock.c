#include "base/clock.h"

#include <math.h>

static const double STEP_SECONDS = 0.2;

struct timespec dp_timespec(double seconds)
{
    struct timespec span = {.tv_sec = (time_t)seconds};
    span.tv_nsec = (long)((seconds - (double)span.tv_sec) * 1e9);
    return span;
}

struct dp_countdown dp_countdown(double seconds)
{
    return (struct dp_countdown){seconds, dp_now()};
}

double dp_countdown_next(const struct dp_countdown *countdown)
{
    return countdown->looked + fmin(countdown->left, STEP_SECONDS);
}

bool dp_countdown_runs(struct dp_countdown *countdown)
{
    double now = dp_now();
    countdown->left -= fmin(now - countdown->looked, 2 * STEP_SECONDS);
    countdown->looked = now;
    return countdown->left > 0;
}

struct dp_timestamp dp_timestamp(void)
{
    struct dp_timestamp stamp;
    time_t now = time(NULL);
    struct tm parts;
    strftime(stamp.text, sizeof stamp.text, "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&now, &parts));
    return stamp;
}
