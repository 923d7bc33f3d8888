#include "backends/opencl/compute.h"
#include "base/library.h"

#include <stdlib.h>

static devpick_status load(struct dp_opencl_compute *cl)
{
#define SYMBOL(name) {#name, offsetof(struct dp_opencl_compute, name), DP_REQUIRED},
    static const struct dp_symbol symbols[] = {DP_OPENCL_COMPUTE_FUNCTIONS(SYMBOL)};
    devpick_status status = dp_opencl_load(&cl->listing);
    return status == DEVPICK_OK
               ? dp_library_load(cl->listing.library, symbols, DP_COUNT(symbols), cl)
               : status;
}

static devpick_status create(bool with_stream, struct dp_context *context)
{
    const struct dp_opencl_compute *cl = context->state;
    const struct dp_opencl_device *device = &cl->device;
    context->instance = device->platform;
    context->device = device->id;
    cl_context_properties platform[] = {CL_CONTEXT_PLATFORM,
                                        (cl_context_properties)device->platform, 0};
    cl_int result;
    context->context = cl->clCreateContext(platform, 1, &device->id, NULL, NULL, &result);
    if (result != CL_SUCCESS || !with_stream)
        return dp_opencl_check("clCreateContext", result);
    context->stream = cl->clCreateCommandQueue(context->context, device->id, 0, &result);
    return dp_opencl_check("clCreateCommandQueue", result);
}

devpick_status dp_opencl_open(const struct dp_target *target, bool with_stream,
                              struct dp_context *context)
{
    struct dp_opencl_compute *cl = calloc(1, sizeof *cl);
    if (!cl)
        return dp_fail_memory();
    *context = (struct dp_context){.state = cl};
    devpick_status status = load(cl);
    if (status == DEVPICK_OK)
        status = dp_opencl_find(&cl->listing, target, &cl->device);
    if (status == DEVPICK_OK)
        status = create(with_stream, context);
    if (status != DEVPICK_OK)
        dp_opencl_close(context);
    return status;
}

void dp_opencl_close(struct dp_context *context)
{
    struct dp_opencl_compute *cl = context->state;
    if (context->stream) {
        cl->clFinish(context->stream);
        cl->clReleaseCommandQueue(context->stream);
    }
    if (context->context)
        cl->clReleaseContext(context->context);
    free(cl);
    *context = (struct dp_context){0};
}
