#include "backends/cuda/rig.h"

#include "base/clock.h"

static bool read_chip(struct dp_cuda_rig *rig)
{
    struct dp_cuda_query query = {.cuda = &rig->session.cuda, .device = rig->session.device};
    int major = dp_cuda_attribute(&query, DP_CUDA_MAJOR);
    int minor = dp_cuda_attribute(&query, DP_CUDA_MINOR);
    rig->multiprocessors = dp_cuda_attribute(&query, DP_CUDA_MULTIPROCESSORS);
    rig->fp32_per_fp64 = dp_cuda_attribute(&query, DP_CUDA_FP32_PER_FP64);
    rig->l2_bytes = dp_cuda_attribute(&query, DP_CUDA_L2_BYTES);
    int driver = 0;
    if (query.status != DEVPICK_OK ||
        !DP_CUDA_CALL(rig, "cuDriverGetVersion", driver_version, &driver))
        return false;
    rig->program = dp_cuda_program_for(100 * major + minor, driver);
    if (!rig->program)
        dp_error_set("measuring needs compute capability 3.0, and this GPU has %d.%d", major,
                     minor);
    return rig->program != NULL;
}

static bool compile(struct dp_cuda_rig *rig)
{
    char log[400] = "";
    int options[] = {DP_CUDA_JIT_ERROR_LOG, DP_CUDA_JIT_ERROR_LOG_SIZE};
    void *values[] = {log, (void *)(sizeof log - 1)}; // NOLINT(performance-no-int-to-ptr)
    if (DP_CUDA_CALL(rig, "cuModuleLoadDataEx", module_load, &rig->module, rig->program->ptx,
                     DP_COUNT(options), options, values))
        return true;
    if (*log)
        dp_error_set("%s: %s", dp_error_message(), log);
    return false;
}

devpick_status dp_cuda_rig_open(const struct dp_target *target, struct dp_cuda_rig *rig)
{
    *rig = (struct dp_cuda_rig){0};
    devpick_status status = dp_cuda_enter(target, &rig->session);
    if (status != DEVPICK_OK)
        return status;
    rig->entered = dp_now();
    if (read_chip(rig) && compile(rig) &&
        DP_CUDA_CALL(rig, "cuStreamCreate", stream_create, &rig->stream,
                     DP_CUDA_STREAM_NON_BLOCKING) &&
        DP_CUDA_CALL(rig, "cuEventCreate", event_create, &rig->start, 0) &&
        DP_CUDA_CALL(rig, "cuEventCreate", event_create, &rig->end, 0) &&
        DP_CUDA_CALL(rig, "cuMemAlloc", allocate, &rig->tally, DP_CUDA_TALLY_BYTES) &&
        DP_CUDA_CALL(rig, "cuMemAllocHost", allocate_pinned, &rig->tally_copy, DP_CUDA_TALLY_BYTES))
        return DEVPICK_OK;
    dp_cuda_rig_close(rig);
    return DEVPICK_ERROR_FAILED;
}

/* Each part is freed, since a caller that measures in its own process may keep the context. */
void dp_cuda_rig_close(struct dp_cuda_rig *rig)
{
    const struct dp_cuda *cuda = &rig->session.cuda;
    if (rig->tally)
        dp_cuda_rig_free(rig, rig->tally);
    if (rig->tally_copy)
        cuda->free_pinned(rig->tally_copy);
    if (rig->end)
        cuda->event_destroy(rig->end);
    if (rig->start)
        cuda->event_destroy(rig->start);
    if (rig->stream)
        cuda->stream_destroy(rig->stream);
    if (rig->module)
        cuda->module_unload(rig->module);
    dp_cuda_leave(&rig->session);
}

bool dp_cuda_rig_spare_bytes(const struct dp_cuda_rig *rig, int64_t *bytes)
{
    size_t unused = 0;
    size_t total = 0;
    bool known = DP_CUDA_CALL(rig, "cuMemGetInfo", memory_info, &unused, &total);
    *bytes = (int64_t)(unused / 2);
    return known;
}

void dp_cuda_rig_free(const struct dp_cuda_rig *rig, uint64_t address)
{
    rig->session.cuda.stream_wait(rig->stream);
    rig->session.cuda.free(address);
}

bool dp_cuda_rig_wait(const struct dp_cuda_rig *rig)
{
    return DP_CUDA_CALL(rig, "cuStreamSynchronize", stream_wait, rig->stream);
}

bool dp_cuda_rig_start(const struct dp_cuda_rig *rig)
{
    return DP_CUDA_CALL(rig, "cuEventRecord", event_record, rig->start, rig->stream);
}

bool dp_cuda_rig_stop(const struct dp_cuda_rig *rig, double *seconds)
{
    float milliseconds = 0;
    bool timed =
        DP_CUDA_CALL(rig, "cuEventRecord", event_record, rig->end, rig->stream) &&
        dp_cuda_rig_wait(rig) &&
        DP_CUDA_CALL(rig, "cuEventElapsedTime", event_elapsed, &milliseconds, rig->start, rig->end);
    *seconds = milliseconds / 1e3;
    return timed;
}
