/* What only the benchmarks' peers, gpustat and nvitop, call. */
#include "nvml_double.h"

nvmlReturn_t nvmlInitWithFlags(unsigned int flags)
{
    return flags ? NVML_ERROR_INVALID_ARGUMENT : nvmlInit_v2();
}

nvmlReturn_t nvmlDeviceGetIndex(nvmlDevice_t device, unsigned int *index)
{
    nvmlDevice_t other = NULL;
    nvmlReturn_t status;
    *index = 0;
    while ((status = nvmlDeviceGetHandleByIndex_v2(*index, &other)) == NVML_SUCCESS &&
           other != device)
        ++*index;
    return status;
}
