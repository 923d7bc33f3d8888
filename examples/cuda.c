/* Runs a kernel on the context and stream of the best CUDA device. */
#include <cuda.h>
#include <devpick.h>
#include <stdio.h>
#include <stdlib.h>

enum { THREADS = 256 };

static const char ptx[] = ".version 4.0\n"
                          ".target sm_30\n"
                          ".address_size 64\n"
                          ".visible .entry squares(.param .u64 out)\n"
                          "{\n"
                          ".reg .u32 i, square;\n"
                          ".reg .u64 address;\n"
                          "ld.param.u64 address, [out];\n"
                          "mov.u32 i, %tid.x;\n"
                          "mul.lo.u32 square, i, i;\n"
                          "mad.wide.u32 address, i, 4, address;\n"
                          "st.u32 [address], square;\n"
                          "ret;\n"
                          "}\n";

static void check(CUresult result)
{
    if (result != CUDA_SUCCESS) {
        fprintf(stderr, "CUDA error %d\n", result);
        exit(1);
    }
}

int main(void)
{
    const devpick_info *info;
    void *stream;
    if (devpick_init(&(devpick_runtime_options){.select.spec = "cuda"}) ||
        devpick_get_info(NULL, &info) || devpick_get_handle(NULL, DEVPICK_CUDA_STREAM, &stream)) {
        fprintf(stderr, "%s\n", devpick_error());
        return 1;
    }

    /* The context is now current on this thread; any other calls devpick_make_current(). */
    CUmodule module;
    CUfunction kernel;
    CUdeviceptr out;
    unsigned squares[THREADS];
    check(cuModuleLoadData(&module, ptx));
    check(cuModuleGetFunction(&kernel, module, "squares"));
    check(cuMemAlloc(&out, sizeof squares));
    check(cuLaunchKernel(kernel, 1, 1, 1, THREADS, 1, 1, 0, stream, (void *[]){&out}, NULL));
    check(cuMemcpyDtoHAsync(squares, out, sizeof squares, stream));
    check(cuStreamSynchronize(stream));
    check(cuMemFree(out));
    check(cuModuleUnload(module));

    unsigned sum = 0;
    for (int i = 0; i < THREADS; i++)
        sum += squares[i];
    printf("%s\nthe first %d squares add up to %u\n", info->summary, THREADS, sum);
    devpick_shutdown();
    return 0;
}
