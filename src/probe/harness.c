#include "probe/harness.h"

#include "base/clock.h"

#include <math.h>
#include <stdlib.h>

enum { SAMPLES = 9, LEAST_SAMPLES = 3 };
static const double WARM_UP_SHARE = 0.2;
static const double LEAST_SHARE = 0.85; /* of the device's time, for a figure to be trusted */
static const double MOST_SPREAD = 0.25;

struct harness {
    struct dp_meter meter; /* first, since back ends hand it back */
    double spread;
    bool disturbed;
};

static devpick_status take_sample(const struct dp_workload *workload, int64_t rounds,
                                  struct dp_sample *sample)
{
    *sample = (struct dp_sample){.share = 1};
    devpick_status status = workload->run(workload->state, rounds, sample);
    if (status == DEVPICK_OK && !(sample->seconds > 0))
        return dp_fail(DEVPICK_ERROR_FAILED, "the device's clock did not advance");
    return status;
}

/* Grows the work towards samples of `length` seconds, which also brings the clocks up. */
static devpick_status warm_up(const struct dp_workload *workload, double length, int64_t *rounds)
{
    double spent = 0;
    *rounds = 1;
    for (int attempt = 0; attempt < 32; attempt++) {
        struct dp_sample sample;
        devpick_status status = take_sample(workload, *rounds, &sample);
        if (status != DEVPICK_OK)
            return status;
        /* The first run pays for page faults and compilation, so it says nothing of the rest. */
        if (attempt == 0 && sample.seconds < workload->seconds)
            continue;
        spent += sample.seconds;
        double growth = fmin(length / (sample.seconds * fmax(sample.share, 0.1)), 16);
        *rounds = (int64_t)fmin(fmax(round((double)*rounds * growth), 1), 1 << 30);
        if (growth < 2 && spent >= WARM_UP_SHARE * workload->seconds - length / 2)
            break;
    }
    return DEVPICK_OK;
}

static int shorter_first(const void *a, const void *b)
{
    double left = *(const double *)a;
    double right = *(const double *)b;
    return (left > right) - (left < right);
}

static devpick_status time_workload(struct dp_meter *meter, const struct dp_workload *workload)
{
    struct harness *harness = (struct harness *)meter;
    double length = (1 - WARM_UP_SHARE) * workload->seconds / SAMPLES;
    int64_t rounds;
    devpick_status status = warm_up(workload, length, &rounds);
    double times[SAMPLES];
    double spent = 0;
    double ours = 0;
    size_t count = 0;
    while (status == DEVPICK_OK && count < SAMPLES &&
           (count < LEAST_SAMPLES || spent < workload->seconds)) {
        struct dp_sample sample;
        status = take_sample(workload, rounds, &sample);
        times[count++] = sample.seconds / (double)rounds;
        spent += sample.seconds;
        ours += sample.seconds * sample.share;
    }
    if (status != DEVPICK_OK)
        return dp_fail(status, "%s: %s", workload->key, dp_error_message());

    qsort(times, count, sizeof *times, shorter_first);
    double median = times[count / 2];
    double spread = (times[count - 1 - count / 4] - times[count / 4]) / median;
    dp_put_real(meter->measured, workload->key,
                workload->amount > 0 ? workload->amount / median / 1e9 : median * 1e6);
    harness->spread = fmax(harness->spread, spread);
    harness->disturbed |= ours < LEAST_SHARE * spent || spread > MOST_SPREAD;
    return DEVPICK_OK;
}

devpick_status dp_harness_measure(const struct dp_backend *backend, const struct dp_target *target,
                                  json_t *measured)
{
    struct harness harness = {.meter = {.time = time_workload, .measured = measured}};
    devpick_status status = backend->measure(target, &harness.meter);
    dp_put_real(measured, "spread", round(harness.spread * 1000) / 1000);
    if (harness.disturbed)
        dp_put_flag(measured, "disturbed", true);
    dp_put_text(measured, "time", dp_timestamp().text);
    return status;
}
