/* Squares some numbers on the best OpenCL device, in the context and queue that devpick opens. */
#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <devpick.h>
#include <stdio.h>
#include <stdlib.h>

enum { COUNT = 64 };

static const char *source = "kernel void square(global int *numbers) {"
                            "    numbers[get_global_id(0)] *= numbers[get_global_id(0)];"
                            "}";

static void check(cl_int result)
{
    if (result != CL_SUCCESS) {
        fprintf(stderr, "OpenCL returned %d\n", result);
        exit(1);
    }
}

int main(void)
{
    const devpick_info *info;
    void *context, *queue;
    if (devpick_init(&(devpick_runtime_options){.select.spec = "opencl"}) ||
        devpick_get_info(NULL, &info) ||
        devpick_get_handle(NULL, DEVPICK_OPENCL_CONTEXT, &context) ||
        devpick_get_handle(NULL, DEVPICK_OPENCL_QUEUE, &queue)) {
        fprintf(stderr, "%s\n", devpick_error());
        return 1;
    }

    cl_int numbers[COUNT], result;
    for (int i = 0; i < COUNT; i++)
        numbers[i] = i;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof numbers, numbers, &result);
    check(result);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, &result);
    check(result);
    check(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "square", &result);
    check(result);
    check(clSetKernelArg(kernel, 0, sizeof(cl_mem), &buffer));
    check(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &(size_t){COUNT}, NULL, 0, NULL, NULL));
    check(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL));
    printf("%s\n%d squared is %d\n", info->summary, COUNT - 1, numbers[COUNT - 1]);

    clReleaseKernel(kernel);
    clReleaseProgram(program);
    clReleaseMemObject(buffer);
    devpick_shutdown();
    return 0;
}
