/* Measures a GPU's arithmetic, memory and launches. A block's work is fixed, and more rounds make a
 * larger grid: so one reference serves every sample, and the GPU balances the load itself. */
#include "backends/cuda/measure.h"

#include "backends/cuda/rig.h"
#include "backends/cuda/transfers.h"
#include "base/clock.h"

#include <math.h>

enum { BLOCKS_PER_SM = 8, MOST_BLOCKS = 1 << 24 };
/* A display's watchdog allows two seconds; this keeps the desktop smooth too. */
static const double LONGEST_LAUNCH = 0.01;

struct job {
    const struct dp_cuda_rig *rig;
    const char *kernel;
    uint64_t data;
    unsigned count;
    int64_t blocks;    /* in one round */
    uint64_t expected; /* one round's tally */
    bool one_by_one;   /* each round is a launch, and is waited for */
    void *function;
    double round_seconds; /* as last seen; 0 at first */
};

static bool find_function(struct job *job)
{
    return DP_CUDA_CALL(job->rig, "cuModuleGetFunction", module_function, &job->function,
                        job->rig->module, job->kernel);
}

static bool launch(struct job *job, int64_t blocks)
{
    uint64_t tally = job->rig->tally;
    void *parameters[] = {&tally, &job->data, &job->count};
    return DP_CUDA_CALL(job->rig, "cuLaunchKernel", launch, job->function, (unsigned)blocks, 1, 1,
                        DP_CUDA_BLOCK, 1, 1, 0, job->rig->stream, parameters, NULL);
}

static bool launch_rounds(struct job *job, int64_t rounds)
{
    int64_t most = 1;
    if (!job->one_by_one && job->round_seconds > 0)
        most = (int64_t)fmax(
            fmin(LONGEST_LAUNCH / job->round_seconds, MOST_BLOCKS / (double)job->blocks), 1);
    for (; rounds > 0; rounds -= most)
        if (!launch(job, dp_least(rounds, most) * job->blocks) ||
            (job->one_by_one && !dp_cuda_rig_wait(job->rig)))
            return false;
    return true;
}

static devpick_status check_tally(const struct job *job, int64_t rounds)
{
    const struct dp_cuda_rig *rig = job->rig;
    if (!DP_CUDA_CALL(rig, "cuMemcpyDtoHAsync", copy_to_host, rig->tally_copy, rig->tally,
                      DP_CUDA_TALLY_BYTES, rig->stream) ||
        !dp_cuda_rig_wait(rig))
        return DEVPICK_ERROR_FAILED;
    const uint64_t *words = rig->tally_copy;
    uint64_t sum = 0;
    for (size_t i = 0; i < DP_CUDA_TALLY_BYTES / sizeof *words; i++)
        sum += words[i];
    if (sum != job->expected * (uint64_t)rounds)
        return dp_fail(DEVPICK_ERROR_FAILED, "the %s kernel gave a wrong result", job->kernel);
    return DEVPICK_OK;
}

static devpick_status run(void *state, int64_t rounds, struct dp_sample *sample)
{
    struct job *job = state;
    const struct dp_cuda_rig *rig = job->rig;
    if (!DP_CUDA_CALL(rig, "cuMemsetD8Async", set_bytes, rig->tally, 0, DP_CUDA_TALLY_BYTES,
                      rig->stream) ||
        !dp_cuda_rig_start(rig) || !launch_rounds(job, rounds) ||
        !dp_cuda_rig_stop(rig, &sample->seconds))
        return DEVPICK_ERROR_FAILED;
    job->round_seconds = sample->seconds / (double)rounds;
    return check_tally(job, rounds);
}

static devpick_status time_job(struct job *job, struct dp_meter *meter, struct dp_workload workload)
{
    workload.run = run;
    workload.state = job;
    return find_function(job) ? meter->time(meter, &workload) : DEVPICK_ERROR_FAILED;
}

static devpick_status time_arithmetic(const struct dp_cuda_rig *rig, struct dp_meter *meter)
{
    /* Chips with few FP64 lanes accept the FP64 matrix instructions, but have no units for them. */
    bool fast_fp64 = rig->fp32_per_fp64 <= 4;
    /* Trips make a block last some 10 us: long beside its start, short beside a sample. */
    const struct {
        const char *key;
        const char *kernel;
        bool fp64;
        int depth;
        unsigned trips;
        double seconds;
    } kinds[] = {
        /* The first gets longer, since it also brings the clocks up. */
        {"fp32_gflops", "fp32", false, 1, 32, 0.03},
        {"fp64_gflops", "fp64", true, 1, fast_fp64 ? 32 : 2, 0.02},
        {"matrix_gflops", "matrix", false, rig->program->matrix_depth, 16, 0.015},
        {"matrix_fp64_gflops", "matrix_fp64", true, fast_fp64 ? rig->program->matrix_fp64_depth : 0,
         8, 0.012},
    };
    int64_t blocks = BLOCKS_PER_SM * dp_most(rig->multiprocessors, 1);
    devpick_status status = DEVPICK_OK;
    for (size_t i = 0; status == DEVPICK_OK && i < DP_COUNT(kinds); i++) {
        if (!kinds[i].depth)
            continue;
        struct job job = {
            .rig = rig,
            .kernel = kinds[i].kernel,
            .count = kinds[i].trips,
            .blocks = blocks,
            .expected = (uint64_t)blocks *
                        dp_cuda_block_result(kinds[i].fp64, kinds[i].depth, kinds[i].trips),
        };
        double steps = (double)blocks * DP_CUDA_BLOCK * DP_CUDA_CHAINS * DP_CUDA_TRIP * job.count;
        status = time_job(&job, meter,
                          (struct dp_workload){.key = kinds[i].key,
                                               .amount = 2 * steps * kinds[i].depth,
                                               .seconds = kinds[i].seconds});
    }
    return status;
}

/* Read in a cycle, a buffer of eight times the cache is next to never found in it, and one of four
 * times seldom. 0 if not even that can be spared. */
static int64_t chunks_to_scan(const struct dp_cuda_rig *rig, int64_t spare)
{
    int64_t wanted = dp_most(8 * (int64_t)rig->l2_bytes, 128 * DP_MIB);
    return spare < wanted / 2 ? 0 : dp_least(wanted, spare) / DP_CUDA_CHUNK;
}

static devpick_status time_memory(const struct dp_cuda_rig *rig, struct dp_meter *meter)
{
    int64_t spare;
    if (!dp_cuda_rig_spare_bytes(rig, &spare))
        return DEVPICK_ERROR_FAILED;
    int64_t chunks = chunks_to_scan(rig, spare);
    if (!chunks) {
        dp_put_text(meter->measured, "note", "too little memory is free to measure its bandwidth");
        return DEVPICK_OK;
    }
    int64_t bytes = chunks * DP_CUDA_CHUNK;
    int64_t words = bytes / (int64_t)sizeof(uint64_t);
    struct job fill = {.rig = rig, .kernel = "fill"};
    if (!DP_CUDA_CALL(rig, "cuMemAlloc", allocate, &fill.data, (size_t)bytes))
        return DEVPICK_ERROR_FAILED;
    struct job scan = {.rig = rig,
                       .kernel = "scan",
                       .data = fill.data,
                       .count = (unsigned)chunks,
                       .blocks = chunks,
                       .expected = dp_cuda_scan_result((uint64_t)words)};
    struct dp_workload workload = {.key = "memory_gb_s", .amount = (double)bytes, .seconds = 0.02};
    devpick_status status = find_function(&fill) && launch(&fill, words / DP_CUDA_BLOCK)
                                ? time_job(&scan, meter, workload)
                                : DEVPICK_ERROR_FAILED;
    dp_cuda_rig_free(rig, fill.data);
    return status;
}

/* From the call until the host knows that the kernel has ended: what an offloaded step pays. */
static devpick_status time_launch(const struct dp_cuda_rig *rig, struct dp_meter *meter)
{
    struct job job = {
        .rig = rig, .kernel = "touch", .blocks = 1, .expected = DP_CUDA_BLOCK, .one_by_one = true};
    return time_job(&job, meter, (struct dp_workload){.key = "launch_us", .seconds = 0.004});
}

devpick_status dp_cuda_measure(const struct dp_target *target, struct dp_meter *meter)
{
    struct dp_cuda_rig rig;
    devpick_status status = dp_cuda_rig_open(target, &rig);
    if (status != DEVPICK_OK)
        return status;
    status = time_arithmetic(&rig, meter);
    if (status == DEVPICK_OK)
        status = time_memory(&rig, meter);
    if (status == DEVPICK_OK)
        status = time_launch(&rig, meter);
    if (status == DEVPICK_OK)
        status = dp_cuda_time_transfers(&rig, target->host, meter);
    if (dp_get(meter->measured, "matrix_gflops"))
        dp_put_text(meter->measured, "matrix_instructions", rig.program->matrix_instructions);
    dp_put_real(meter->measured, "wall_seconds", dp_now() - rig.entered);
    dp_cuda_rig_close(&rig);
    return status;
}
