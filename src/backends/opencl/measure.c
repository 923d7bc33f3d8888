/* The portable measurements' engine for OpenCL. */
#include "backends/opencl/compute.h"
#include "backends/portable.h"
#include "base/file.h"

#include <stdlib.h>

/* Enough to hide the latency of a core's FMA units, and few enough for AVX2's registers. */
enum { CHAINS = 12 };

static const unsigned char source[] = {
#include "opencl_kernels.inc"
};

struct engine {
    struct dp_engine base; /* first, since it is handed back */
    struct dp_context open;
    struct dp_opencl_compute *cl;
    cl_program program;
    cl_kernel kernels[DP_KERNEL_COUNT];
    cl_mem data;
    cl_mem results;
    cl_mem pinned;
};

static devpick_status finish(const struct engine *engine, const char *call, cl_int result)
{
    return result == CL_SUCCESS
               ? dp_opencl_check("clFinish", engine->cl->clFinish(engine->open.stream))
               : dp_opencl_check(call, result);
}

static devpick_status launch(struct dp_engine *base, enum dp_kernel which, uint32_t groups,
                             const struct dp_kernel_arguments *arguments)
{
    const struct engine *engine = (struct engine *)base;
    cl_kernel kernel = engine->kernels[which];
    cl_int result = engine->cl->clSetKernelArg(kernel, 2, sizeof *arguments, arguments);
    if (result != CL_SUCCESS)
        return dp_opencl_check("clSetKernelArg", result);
    size_t size = base->group_size;
    size_t items = size * groups;
    result = engine->cl->clEnqueueNDRangeKernel(engine->open.stream, kernel, 1, NULL, &items, &size,
                                                0, NULL, NULL);
    return finish(engine, "clEnqueueNDRangeKernel", result);
}

/* Blocking, so that the driver is done with the host's memory even if clFinish() fails. */
static devpick_status copy_bytes(struct dp_engine *base, const struct dp_copy *copy)
{
    const struct engine *engine = (struct engine *)base;
    cl_command_queue queue = engine->open.stream;
    cl_mem buffer = copy->results ? engine->results : engine->data;
    if (copy->to_device)
        return finish(engine, "clEnqueueWriteBuffer",
                      engine->cl->clEnqueueWriteBuffer(queue, buffer, CL_TRUE, copy->offset,
                                                       copy->bytes, copy->host, 0, NULL, NULL));
    return finish(engine, "clEnqueueReadBuffer",
                  engine->cl->clEnqueueReadBuffer(queue, buffer, CL_TRUE, copy->offset, copy->bytes,
                                                  copy->host, 0, NULL, NULL));
}

static int64_t property(const struct engine *engine, cl_device_info name)
{
    return dp_opencl_number(&engine->cl->device, name);
}

static uint32_t power_of_two_within(int64_t limit, uint32_t most)
{
    while (most > 1 && most > limit)
        most /= 2;
    return most;
}

static devpick_status fail_to_build(const struct engine *engine, cl_int result)
{
    size_t size = 0;
    if (engine->cl->clGetProgramBuildInfo(engine->program, engine->open.device,
                                          CL_PROGRAM_BUILD_LOG, 0, NULL, &size))
        return dp_opencl_check("clBuildProgram", result);
    char *log = calloc(size + 1, 1);
    if (!log)
        return dp_fail_memory();
    engine->cl->clGetProgramBuildInfo(engine->program, engine->open.device, CL_PROGRAM_BUILD_LOG,
                                      size, log, NULL);
    dp_error_set("clBuildProgram returned %d: %.300s", result, dp_trim(log));
    free(log);
    return DEVPICK_ERROR_FAILED;
}

static devpick_status build(struct engine *engine, bool on_cpu)
{
    uint32_t fp32 = power_of_two_within(property(engine, CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT), 16);
    uint32_t fp64 = power_of_two_within(property(engine, CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE), 16);
    bool has_fp64 = property(engine, CL_DEVICE_DOUBLE_FP_CONFIG) > 0;
    engine->base.values[DP_KERNEL_FP32] = CHAINS * fp32;
    engine->base.values[DP_KERNEL_FP64] = has_fp64 ? CHAINS * fp64 : 0;
    /* Kernels of the wrong width would run, and be slow. */
    if (dp_opencl_answered(&engine->cl->device) != DEVPICK_OK)
        return DEVPICK_ERROR_FAILED;
    struct dp_path options = dp_path(
        "-DCHAINS=%d -DBLOCK_BYTES=%d -DDATA_WIDTH=%d -DFP32_WIDTH=%u %s", CHAINS, DP_BLOCK_BYTES,
        on_cpu ? 16 : 4, fp32, has_fp64 ? dp_path("-DFP64_WIDTH=%u", fp64).text : "");
    cl_int result;
    engine->program = engine->cl->clCreateProgramWithSource(engine->open.context, 1,
                                                            &(const char *){(const char *)source},
                                                            &(size_t){sizeof source}, &result);
    if (result != CL_SUCCESS)
        return dp_opencl_check("clCreateProgramWithSource", result);
    result = engine->cl->clBuildProgram(engine->program, 0, NULL, options.text, NULL, NULL);
    return result == CL_SUCCESS ? DEVPICK_OK : fail_to_build(engine, result);
}

/* Drivers pin what they allocate for the host, and copy straight from its mapping. */
static devpick_status allocate(struct engine *engine)
{
    const struct dp_opencl_compute *cl = engine->cl;
    cl_context context = engine->open.context;
    size_t pinned_bytes = engine->base.pinned_bytes;
    cl_int result;
    engine->data = cl->clCreateBuffer(context, 0, engine->base.data_bytes, NULL, &result);
    if (result == CL_SUCCESS)
        engine->results = cl->clCreateBuffer(context, 0, DP_RESULT_BYTES, NULL, &result);
    if (result == CL_SUCCESS)
        engine->pinned =
            cl->clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, pinned_bytes, NULL, &result);
    if (result != CL_SUCCESS)
        return dp_opencl_check("clCreateBuffer", result);
    engine->base.pinned =
        cl->clEnqueueMapBuffer(engine->open.stream, engine->pinned, CL_TRUE,
                               CL_MAP_READ | CL_MAP_WRITE, 0, pinned_bytes, 0, NULL, NULL, &result);
    return dp_opencl_check("clEnqueueMapBuffer", result);
}

static devpick_status create_kernel(struct engine *engine, enum dp_kernel which, const char *name)
{
    const struct dp_opencl_compute *cl = engine->cl;
    cl_int result;
    cl_kernel kernel = engine->kernels[which] = cl->clCreateKernel(engine->program, name, &result);
    if (result != CL_SUCCESS)
        return dp_opencl_check("clCreateKernel", result);
    size_t largest = 0;
    result = cl->clGetKernelWorkGroupInfo(kernel, engine->open.device, CL_KERNEL_WORK_GROUP_SIZE,
                                          sizeof largest, &largest, NULL);
    if (result != CL_SUCCESS)
        return dp_opencl_check("clGetKernelWorkGroupInfo", result);
    engine->base.group_size = power_of_two_within((int64_t)largest, engine->base.group_size);
    result = cl->clSetKernelArg(kernel, 0, sizeof(cl_mem), &engine->data);
    if (result == CL_SUCCESS)
        result = cl->clSetKernelArg(kernel, 1, sizeof(cl_mem), &engine->results);
    return dp_opencl_check("clSetKernelArg", result);
}

static devpick_status prepare(struct engine *engine, const struct dp_target *target)
{
    static const char *const names[DP_KERNEL_COUNT] = {[DP_KERNEL_FP64] = "grow_fp64",
                                                       [DP_KERNEL_FP32] = "grow_fp32",
                                                       [DP_KERNEL_FILL] = "fill",
                                                       [DP_KERNEL_SUM] = "sum",
                                                       [DP_KERNEL_EMPTY] = "empty"};
    bool on_cpu = dp_target_is_cpu(target);
    size_t widths[16] = {DP_GROUP_SIZE};
    dp_opencl_ask(&engine->cl->device, CL_DEVICE_MAX_WORK_ITEM_SIZES, sizeof widths, widths);
    /* A CPU runs a group on one thread, and its chains stay in registers only for a lone item. */
    engine->base.group_size = on_cpu ? 1 : power_of_two_within((int64_t)widths[0], DP_GROUP_SIZE);
    engine->base.cpu_workers = on_cpu ? property(engine, CL_DEVICE_MAX_COMPUTE_UNITS) : 0;
    devpick_status status =
        dp_engine_size(&engine->base, target, property(engine, CL_DEVICE_MAX_MEM_ALLOC_SIZE));
    if (status == DEVPICK_OK)
        status = build(engine, on_cpu);
    if (status == DEVPICK_OK)
        status = allocate(engine);
    for (enum dp_kernel which = 0; status == DEVPICK_OK && which < DP_KERNEL_COUNT; which++)
        if (names[which] && (which != DP_KERNEL_FP64 || engine->base.values[which]))
            status = create_kernel(engine, which, names[which]);
    return status;
}

static void release(struct engine *engine)
{
    const struct dp_opencl_compute *cl = engine->cl;
    if (engine->base.pinned)
        cl->clEnqueueUnmapMemObject(engine->open.stream, engine->pinned, engine->base.pinned, 0,
                                    NULL, NULL);
    cl->clFinish(engine->open.stream);
    for (size_t i = 0; i < DP_KERNEL_COUNT; i++)
        if (engine->kernels[i])
            cl->clReleaseKernel(engine->kernels[i]);
    cl_mem buffers[] = {engine->data, engine->results, engine->pinned};
    for (size_t i = 0; i < DP_COUNT(buffers); i++)
        if (buffers[i])
            cl->clReleaseMemObject(buffers[i]);
    if (engine->program)
        cl->clReleaseProgram(engine->program);
    dp_opencl_close(&engine->open);
}

devpick_status dp_opencl_measure(const struct dp_target *target, struct dp_meter *meter)
{
    struct engine engine = {.base = {.launch = launch, .copy = copy_bytes}};
    devpick_status status = dp_opencl_open(target, true, &engine.open);
    if (status != DEVPICK_OK)
        return status;
    engine.cl = engine.open.state;
    status = prepare(&engine, target);
    if (status == DEVPICK_OK)
        status = dp_engine_measure(&engine.base, target, meter);
    release(&engine);
    return status;
}
