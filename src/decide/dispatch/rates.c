#include "decide/dispatch/rates.h"

#include "decide/speed.h"

#include <math.h>

static const double LEAST_FIGURE = 1e-6; /* anything less says "cannot", not "slowly" */
static const double LEAST_IDLE = 0.01;
/* Addresses that share a set, and other data, cause evictions before a cache is full. */
static const double USABLE_CACHE = 0.85;
static const double ASSUMED_LAUNCH_US = 10;
static const double PCIE_PAYLOAD_SHARE = 0.75; /* packet headers and flow control take the rest */
static const double STAGING_GB_S = 20;         /* one core, copying into the driver's buffer */

/* The seconds for one of what the figure counts in 10^9 a second; 0 if it is unknown. */
static double seconds_each(double figure)
{
    return figure >= LEAST_FIGURE ? 1e-9 / figure : 0;
}

static bool has_feature(const json_t *features, const char *name)
{
    for (size_t i = 0; i < json_array_size(features); i++)
        if (dp_equal(dp_get_text_or(json_array_get(features, i), "", ""), name))
            return true;
    return false;
}

/* Those of the best cores with these instructions. An unlisted set counts as the widest. */
static double fp64_flops_a_cycle(const json_t *host)
{
    const json_t *features = dp_get(host, "cpu.features");
    if (has_feature(features, "avx512f"))
        return 32; /* two 512-bit multiply-add units */
    if (has_feature(features, "avx2") || dp_get_is(host, "arch", "aarch64"))
        return 16; /* two of 256 bits, or four of 128 */
    return json_array_size(features) ? 8 : 32;
}

/* Generous, so that a guess errs towards staying on the CPU. */
static struct dp_speeds guess_cpu(const json_t *host, double cores)
{
    double gigahertz = cores <= 16 ? 4 : 3; /* many cores share one power budget */
    double fp64 = cores * gigahertz * fp64_flops_a_cycle(host);
    return (struct dp_speeds){.fp64_gflops = fp64,
                              .fp32_gflops = 2 * fp64,
                              .memory_gb_s = cores > 0 ? fmax(100, 6 * cores) : 0};
}

/* A disturbed figure is too low, but still a floor for the guess. */
static struct dp_speed or_guess(struct dp_speed figure, double disturbed, double guess,
                                const char **from)
{
    if (figure.value >= LEAST_FIGURE)
        return figure;
    *from = "guessed";
    return (struct dp_speed){fmax(guess, disturbed), false};
}

static void rate_cache(const json_t *host, const struct dp_route *route, double cores,
                       struct dp_contender *contender)
{
    struct dp_rates *rates = &contender->rates;
    double measured = route->disturbed ? 0 : dp_get_real(route->json, "measured.cache_gb_s");
    rates->cache_bytes =
        USABLE_CACHE * fmax((double)dp_get_integer(host, "cpu.last_level_cache"), 0);
    contender->cache_assumed = rates->cache_bytes > 0 && measured < LEAST_FIGURE;
    /* A core takes up to 32 bytes a cycle from a shared cache. */
    double cached = seconds_each(contender->cache_assumed ? cores * 3 * 32 : measured);
    rates->per_cached_byte = cached > 0 ? fmin(cached, rates->per_byte) : rates->per_byte;
}

devpick_status dp_rate_cpu(const struct dp_snapshot *snapshot, struct dp_contender *contender)
{
    static const struct dp_route unlisted = {.measured = {.fp64_gflops = DP_UNKNOWN,
                                                          .fp32_gflops = DP_UNKNOWN,
                                                          .memory_gb_s = DP_UNKNOWN}};
    const struct devpick_device *cpu = snapshot->cpu;
    const struct dp_route *route = dp_device_route(cpu, DP_API_BIT(DP_API_CPU));
    route = route ? route : &unlisted;
    const json_t *host = dp_get(snapshot->json, "host");
    int64_t threads = snapshot->host.threads > 0 ? snapshot->host.threads : cpu->compute_units;
    double cores = fmax((double)(threads > 0 ? threads : dp_get_integer(host, "cpu.logical")), 0);
    struct dp_speeds guess = guess_cpu(host, cores);
    *contender = (struct dp_contender){.device = cpu, .spec = "cpu", .api = DP_API_CPU, .idle = 1};
    contender->disturbed = route->disturbed;
    const char **from = contender->speeds_from;
    const char *memory_from = NULL;
#define SPEED(member, label)                                                                       \
    or_guess(DP_FIGURE(cpu, route, member), route->measured.member, guess.member, label)
    struct dp_speed memory = SPEED(memory_gb_s, &memory_from);
    struct dp_speed speeds[DP_TYPES] = {SPEED(fp32_gflops, &from[DEVPICK_F32]),
                                        SPEED(fp64_gflops, &from[DEVPICK_F64])};
#undef SPEED
    contender->rates.per_byte = seconds_each(memory.value);
    for (int type = 0; type < DP_TYPES; type++) {
        contender->rates.per_flop[type] = seconds_each(speeds[type].value);
        if (contender->rates.per_flop[type] == 0 || contender->rates.per_byte == 0)
            return dp_fail(DEVPICK_ERROR_FAILED,
                           "the snapshot gives neither the CPU's speed nor its cores: save one "
                           "with 'devpick measure --json' on that machine");
        if (memory_from)
            from[type] = memory_from;
        else if (!from[type])
            from[type] = speeds[type].measured && memory.measured ? "measured" : "rated";
    }
    rate_cache(host, route, cores, contender);
    return DEVPICK_OK;
}

/* GB/s on the wires, one way, or DP_UNKNOWN. An idle card drops to generation 1 and comes back
 * under load, whereas a narrow link is usually the slot's doing. */
static double pcie_gb_s(const json_t *pcie)
{
    int64_t generation =
        dp_most(dp_get_integer(pcie, "max_generation"), dp_get_integer(pcie, "generation"));
    int64_t width = dp_least(dp_get_integer(pcie, "width"), dp_get_integer(pcie, "max_width"));
    return dp_pcie_gb_s(generation, width);
}

static double slower_direction(double in, double out)
{
    return fmax(seconds_each(in), seconds_each(out));
}

static double pageable_seconds(const struct devpick_device *device)
{
    for (size_t i = 0; i < device->route_count; i++) {
        const json_t *measured = dp_get(device->routes[i].json, "measured");
        double seconds = slower_direction(dp_get_real(measured, "h2d_pageable_gb_s"),
                                          dp_get_real(measured, "d2h_pageable_gb_s"));
        if (seconds > 0 && !device->routes[i].disturbed)
            return seconds;
    }
    return 0;
}

static void rate_link(const struct dp_route *route, struct dp_contender *contender)
{
    const struct devpick_device *device = contender->device;
    double *seconds = contender->rates.per_copied_byte;
    const char **from = contender->link_from;
    seconds[DEVPICK_PINNED] = slower_direction(DP_FIGURE(device, route, h2d_gb_s).value,
                                               DP_FIGURE(device, route, d2h_gb_s).value);
    seconds[DEVPICK_HOST] = pageable_seconds(device);
    if (seconds[DEVPICK_PINNED] > 0) {
        if (seconds[DEVPICK_HOST] == 0) {
            seconds[DEVPICK_HOST] = seconds[DEVPICK_PINNED];
            from[DEVPICK_HOST] = "as measured with pinned memory";
        }
        return;
    }
    double wires = pcie_gb_s(dp_get(device->json, "pcie"));
    from[DEVPICK_PINNED] = wires > 0 ? "from its PCIe link" : "as over PCIe 3.0 x16";
    seconds[DEVPICK_PINNED] = seconds_each(PCIE_PAYLOAD_SHARE * (wires > 0 ? wires : 15.75));
    if (seconds[DEVPICK_HOST] == 0) {
        seconds[DEVPICK_HOST] = seconds[DEVPICK_PINNED] + seconds_each(STAGING_GB_S);
        from[DEVPICK_HOST] = from[DEVPICK_PINNED];
    }
}

const char *dp_rate_device(const struct devpick_device *device, const struct dp_route *route,
                           struct dp_contender *contender)
{
    double idle = fmax(1 - fmax(device->utilization, 0) / 100, LEAST_IDLE);
    *contender = (struct dp_contender){
        .device = device, .spec = route->spec, .api = route->api, .idle = idle};
    struct dp_rates *rates = &contender->rates;
    struct dp_speed memory = DP_FIGURE(device, route, memory_gb_s);
    struct dp_speed speeds[DP_TYPES] = {DP_FIGURE(device, route, fp32_gflops),
                                        DP_FIGURE(device, route, fp64_gflops)};
    for (int type = 0; type < DP_TYPES; type++) {
        rates->per_flop[type] = seconds_each(speeds[type].value) / idle;
        contender->speeds_from[type] =
            speeds[type].measured && memory.measured ? "measured" : "rated";
    }
    rates->per_byte = seconds_each(memory.value) / idle;
    if (rates->per_byte == 0)
        return "its speed is unknown: run 'devpick measure'";
    if (!dp_known(device->budget.dispatch))
        return "the size of its memory is unknown";
    if (device->budget.dispatch < DP_MIB)
        return "its memory is full";
    rates->budget_bytes = (double)device->budget.dispatch;
    for (devpick_type type = DEVPICK_F32; type <= DEVPICK_F64; type++)
        rates->room[type] = dp_room_of(rates->budget_bytes, type);
    rates->memory_bytes = (double)dp_most(device->memory.total, device->budget.limit);
    double launch_us = DP_FIGURE(device, route, launch_us).value;
    contender->launch_assumed = launch_us < LEAST_FIGURE;
    rates->launch = (contender->launch_assumed ? ASSUMED_LAUNCH_US : launch_us) * 1e-6 / idle;
    if (!device->unified) {
        rates->copy_latency = rates->launch;
        rate_link(route, contender);
    }
    return NULL;
}
