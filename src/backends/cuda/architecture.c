#include "backends/cuda/architecture.h"

#include "backends/sighting.h"

/* Lanes in one SM. Each row holds from its capability up to the next row's. */
static const struct architecture {
    int capability;
    const char *name;
    int fp32_lanes;
    int fp64_lanes;
} architectures[] = {
    {100, "Tesla", 8, 0},
    {103, "Tesla", 8, 1},
    {200, "Fermi", 32, 16},
    {201, "Fermi", 48, 4},
    {300, "Kepler", 192, 8},
    {305, "Kepler", 192, 64},
    {500, "Maxwell", 128, 4},
    {600, "Pascal", 64, 32},
    {601, "Pascal", 128, 4},
    {700, "Volta", 64, 32},
    {702, "Volta", 64, 2},
    {705, "Turing", 64, 2},
    {800, "Ampere", 64, 32},
    {806, "Ampere", 128, 2},
    {809, "Ada", 128, 2},
    {900, "Hopper", 128, 64},
    {1000, "Blackwell", 128, 64},
    {1001, "Blackwell", 128, 2},
    {1004, NULL, 128, DP_UNKNOWN},
    {1007, "Rubin", 128, DP_UNKNOWN},
    {1008, NULL, 128, DP_UNKNOWN},
    {1100, "Blackwell", 128, 2},
    {1101, NULL, 128, DP_UNKNOWN},
    {1200, "Blackwell", 128, 2},
    /* A future chip gets no name, and the lanes of every chip since 8.6, so that it still ranks. */
    {1202, NULL, 128, DP_UNKNOWN},
};

static const struct architecture *find_architecture(int capability)
{
    size_t row = 0;
    while (row + 1 < DP_COUNT(architectures) && architectures[row + 1].capability <= capability)
        row++;
    return &architectures[row];
}

static void put_arithmetic(const struct dp_nvidia_chip *chip, json_t *sighting)
{
    const struct architecture *architecture = find_architecture(chip->major * 100 + chip->minor);
    dp_put_text(sighting, "architecture", architecture->name);
    int64_t units = chip->multiprocessors;
    if (units <= 0 && chip->cores > 0 && architecture->name)
        units = chip->cores / architecture->fp32_lanes;
    if (units > 0)
        dp_put_integer(sighting, "compute_units", units);
    int64_t lanes = units > 0 ? units * architecture->fp32_lanes : chip->cores;
    if (lanes <= 0 || chip->clock_mhz <= 0)
        return;
    json_t *rated = dp_object_in(sighting, "rated");
    double fp32 = 2e-3 * (double)lanes * chip->clock_mhz;
    /* Cards with one chip can differ in FP64, so the driver's word comes first. */
    if (chip->fp32_per_fp64 > 0)
        dp_put_real(rated, "fp64_gflops", fp32 / (double)chip->fp32_per_fp64);
    else if (dp_known(architecture->fp64_lanes))
        dp_put_real(rated, "fp64_gflops",
                    fp32 * architecture->fp64_lanes / architecture->fp32_lanes);
    dp_put_real(rated, "fp32_gflops", fp32);
}

void dp_nvidia_describe(const struct dp_nvidia_chip *chip, json_t *sighting, json_t *route)
{
    if (chip->major > 0 && chip->major < 1000 && chip->minor >= 0 && chip->minor < 100) {
        /* 2.1 has no virtual architecture of its own. */
        int virtual_minor = chip->major == 2 ? 0 : chip->minor;
        dp_put_format(route, "capability", "%d.%d", chip->major, chip->minor);
        dp_put_format(route, "sm", "sm_%d%d", chip->major, chip->minor);
        dp_put_format(route, "compute", "compute_%d%d", chip->major, virtual_minor);
        put_arithmetic(chip, sighting);
    }
    if (chip->bus_bits > 0 && chip->memory_mhz > 0)
        dp_put_real(dp_object_in(sighting, "rated"), "memory_gb_s",
                    2e-3 * (double)chip->bus_bits / 8 * chip->memory_mhz);
}

void dp_nvidia_put_compute_mode(json_t *sighting, int64_t mode)
{
    static const char *const names[] = {"default", "exclusive_thread", "prohibited",
                                        "exclusive_process"};
    if (mode < 0 || mode >= (int64_t)DP_COUNT(names))
        return;
    dp_put_text(sighting, "compute_mode", names[mode]);
    if (mode == DP_NVIDIA_PROHIBITED)
        dp_sighting_put_state(
            sighting, DP_DENIED,
            "its compute mode is prohibited: 'nvidia-smi -c 0' as root lifts that");
}

void dp_nvidia_put_cuda_version(json_t *object, int version)
{
    if (version > 0)
        dp_put_format(object, "cuda_version", "%d.%d", version / 1000, version % 1000 / 10);
}
