#include "decide/fit/throughput.h"

#include "decide/fit/architecture.h"
#include "decide/speed.h"

#include <math.h>

/* The share of a rated bandwidth that a plain copy reaches. */
#define RATED_SHARE 0.9

/* What llama.cpp's kernels make of a device. */
static const struct efficiency {
    double bandwidth_share;
    double block_seconds; /* for launches or barriers, however small the block */
    /* Few cores cannot keep up with their memory. These are FP32 operations at the peak rate that
     * take as long as one byte of weights, and as one number that a head attends to. */
    double flops_a_byte, flops_an_attended_number;
} on_gpu = {1.0, 60e-6, 0, 0}, on_cpu = {0.85, 90e-6, 11.3, 50};

/* What one token asks of one device. */
struct work {
    double bytes;
    double cache_bytes, attended_numbers; /* when the context is full */
    int blocks;
};

static void share_out(const struct dp_fit_model *model, const struct dp_fit_settings *settings,
                      const struct dp_fit_layout *layout, struct work *work)
{
    double used = model->experts ? (double)model->experts_used / (double)model->experts : 1;
    double sequences = (double)settings->parallel;
    for (int i = 0; i < model->running_blocks; i++) {
        const struct dp_fit_block *block = &model->blocks[i];
        struct work *home = &work[dp_fit_home(model, layout, i)];
        struct work *expert_home = &work[dp_fit_expert_home(model, layout, i)];
        double state = (double)dp_fit_block_cache(model, settings, i).state / sequences;

        home->bytes += (double)block->bytes + 2 * state;
        home->blocks++;
        expert_home->bytes += (double)block->expert_bytes * used;
        /* On the CPU, sorting out the experts costs as much again as the rest of a block. */
        expert_home->blocks += block->expert_bytes && expert_home == &work[dp_fit_host(layout)];
        if (block->cache_owner >= 0) {
            struct dp_fit_cache cache = dp_fit_block_cache(model, settings, block->cache_owner);
            home->cache_bytes += (double)(cache.keys + cache.values) / sequences;
            home->attended_numbers +=
                (double)(dp_fit_cells(model, settings, block->slides) * block->heads *
                         (block->key_length + block->value_length));
        }
    }
    work[dp_fit_home(model, layout, model->block_count)].bytes += (double)model->output.bytes;
}

struct seconds {
    double at_start, for_context;
};

/* A figure that was measured on a busy device is better than none. */
static double or_disturbed(double figure, double disturbed)
{
    return dp_known(figure) ? figure : disturbed;
}

static void add_time(const struct devpick_device *device, const struct dp_route *route,
                     const struct work *work, struct seconds *seconds)
{
    const struct efficiency *efficiency = device->kind == DP_CPU ? &on_cpu : &on_gpu;
    struct dp_speed bandwidth = dp_speed_for(device, route, DP_FOR_BANDWIDTH);
    double gb_s = or_disturbed(bandwidth.value * (bandwidth.measured ? 1 : RATED_SHARE),
                               route->measured.memory_gb_s);
    double gflops =
        or_disturbed(dp_speed_for(device, route, DP_FOR_FP32).value, route->measured.fp32_gflops);
    double a_byte = gb_s > 0 ? 1e-9 / (gb_s * efficiency->bandwidth_share) : INFINITY;
    double a_flop = gflops > 0 ? 1e-9 / gflops : 0;

    seconds->at_start += work->bytes * fmax(a_byte, efficiency->flops_a_byte * a_flop) +
                         work->blocks * efficiency->block_seconds;
    seconds->for_context +=
        fmax(work->cache_bytes * a_byte,
             work->attended_numbers * efficiency->flops_an_attended_number * a_flop);
}

struct dp_fit_throughput dp_fit_throughput(const struct dp_fit_model *model,
                                           const struct dp_fit_settings *settings,
                                           const struct dp_snapshot *snapshot,
                                           const struct dp_fit_layout *layout)
{
    struct dp_fit_throughput result = {.at_start = DP_UNKNOWN, .when_full = DP_UNKNOWN};
    struct work work[DP_FIT_MOST_GPUS + 1] = {0};
    struct seconds seconds = {0};
    if (model->traits & DP_FIT_NO_CACHE)
        return result;

    share_out(model, settings, layout, work);
    for (int i = 0; i <= dp_fit_host(layout); i++) {
        bool host = i == dp_fit_host(layout);
        const struct devpick_device *device = host ? snapshot->cpu : layout->gpus[i]->device;
        const struct dp_route *route =
            host ? dp_device_route(device, DP_API_BIT(DP_API_CPU)) : layout->gpus[i]->route;
        if (work[i].bytes == 0)
            continue;
        if (!route)
            return result;
        add_time(device, route, &work[i], &seconds);
        if (!dp_known(dp_speed_for(device, route, DP_FOR_BANDWIDTH).value))
            result.unmeasured[result.unmeasured_count++] = route->spec;
    }
    if (isfinite(seconds.at_start) && seconds.at_start > 0) {
        result.at_start = 1 / seconds.at_start;
        result.when_full = 1 / (seconds.at_start + seconds.for_context);
    }
    return result;
}
