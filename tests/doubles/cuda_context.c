/* Primary contexts, and each thread's stack of current contexts. */
#include "cuda_double.h"

#include <pthread.h>
#include <string.h>

enum { MAX_STACK_DEPTH = 64 };

static struct CUctx_st primaries[MAX_CUDA_DEVICES];
static pthread_mutex_t primaries_lock = PTHREAD_MUTEX_INITIALIZER;

static _Thread_local CUcontext stack[MAX_STACK_DEPTH];
static _Thread_local int depth;

static CUcontext current(void)
{
    return depth ? stack[depth - 1] : NULL;
}

CUresult use_context(const char *function, CUcontext context)
{
    if (!context->references)
        return CUDA_ERROR_CONTEXT_IS_DESTROYED;
    return (CUresult)device_fault(context->device, function);
}

CUresult enter_context(const char *function, CUcontext *context)
{
    CUresult status = enter_driver(function);
    if (status)
        return status;
    *context = current();
    if (!*context)
        return misuse(function, CUDA_ERROR_INVALID_CONTEXT);
    return use_context(function, *context);
}

unsigned long long context_bytes(json_t *device)
{
    return (unsigned long long)number_at(device_gpu(device), "context_bytes");
}

static bool runs_compute_process(const json_t *device)
{
    size_t index;
    json_t *process;
    json_array_foreach (json_object_get(device, "processes"), index, process) {
        if (strchr(text_at(process, "type"), 'C'))
            return true;
    }
    return false;
}

static CUresult admit_context(json_t *device)
{
    long long mode = number_at(device_gpu(device), "compute_mode");
    if (mode == CU_COMPUTEMODE_PROHIBITED ||
        (mode == CU_COMPUTEMODE_EXCLUSIVE_PROCESS && runs_compute_process(device)))
        return CUDA_ERROR_DEVICE_UNAVAILABLE;
    return device_free_bytes(device) < context_bytes(device) ? CUDA_ERROR_OUT_OF_MEMORY
                                                             : CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *pctx, CUdevice dev)
{
    json_t *device;
    CUresult status = enter_device(__func__, dev, &device);
    if (!status)
        status = admit_context(device);
    if (status)
        return status;
    pthread_mutex_lock(&primaries_lock);
    if (!primaries[dev].device)
        primaries[dev].device = device;
    primaries[dev].references++;
    double_sweep.held++;
    pthread_mutex_unlock(&primaries_lock);
    *pctx = &primaries[dev];
    return CUDA_SUCCESS;
}

static CUresult release_primary(const char *function, CUdevice dev)
{
    json_t *device;
    CUresult status = enter_device(function, dev, &device);
    if (status)
        return status;
    pthread_mutex_lock(&primaries_lock);
    if (!primaries[dev].references)
        status = misuse(function, CUDA_ERROR_INVALID_CONTEXT);
    else if (--primaries[dev].references == 0)
        resources_abandon(&primaries[dev]);
    double_sweep.held -= !status;
    pthread_mutex_unlock(&primaries_lock);
    return status;
}

CUresult cuDevicePrimaryCtxRelease_v2(CUdevice dev)
{
    return release_primary(__func__, dev);
}

#undef cuDevicePrimaryCtxRelease
CUresult cuDevicePrimaryCtxRelease(CUdevice dev)
{
    return release_primary(__func__, dev);
}

CUresult cuCtxSetCurrent(CUcontext ctx)
{
    CUresult status = enter_driver(__func__);
    if (status)
        return status;
    if (depth)
        depth--;
    if (ctx)
        stack[depth++] = ctx;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetCurrent(CUcontext *pctx)
{
    CUresult status = enter_driver(__func__);
    if (!status)
        *pctx = current();
    return status;
}

CUresult cuCtxPushCurrent_v2(CUcontext ctx)
{
    CUresult status = enter_driver(__func__);
    if (status)
        return status;
    if (!ctx || depth == MAX_STACK_DEPTH)
        return CUDA_ERROR_INVALID_VALUE;
    stack[depth++] = ctx;
    double_sweep.held++;
    return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent_v2(CUcontext *pctx)
{
    CUresult status = enter_driver(__func__);
    if (status)
        return status;
    if (!depth)
        return CUDA_ERROR_INVALID_CONTEXT;
    if (pctx)
        *pctx = current();
    depth--;
    double_sweep.held--;
    return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device)
{
    CUcontext context;
    CUresult status = enter_context(__func__, &context);
    if (!status)
        *device = (CUdevice)(context - primaries);
    return status;
}
