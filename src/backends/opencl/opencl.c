#include "backends/manifests.h"
#include "backends/opencl/compute.h"
#include "backends/sighting.h"
#include "base/file.h"

#include <stdlib.h>

static enum dp_kind classify(const json_t *properties)
{
    int64_t type = dp_most(dp_get_integer(properties, "type"), 0);
    if (type & CL_DEVICE_TYPE_CPU)
        return DP_CPU;
    if (!(type & CL_DEVICE_TYPE_GPU))
        return DP_ACCELERATOR;
    return dp_get_flag(properties, "host_unified_memory") ? DP_INTEGRATED : DP_DISCRETE;
}

static void sight(const struct dp_opencl *cl, const struct dp_opencl_device *device, void *report)
{
    json_t *sighting = dp_sighting_add(report, dp_path("opencl:%u", device->platform_index).text);
    json_t *route = dp_opencl_identify(cl, device, sighting);
    char *driver = dp_opencl_text(cl, device->id, CL_DRIVER_VERSION);
    dp_put_text(route, "driver", driver);
    free(driver);
    dp_opencl_put_properties(cl, device, route);
    const json_t *properties = dp_get(route, "properties");
    dp_put_text(route, "platform", dp_get_text(properties, "platform"));
    if (json_is_false(dp_get(properties, "available"))) {
        json_object_del(route, "spec");
        dp_put_text(route, "reason", "its OpenCL driver says that it is not available");
    }
    dp_sighting_put_kind(sighting, classify(properties));
    dp_put_integer(sighting, "compute_units", dp_get_integer(properties, "max_compute_units"));
    dp_put_integer(dp_object_in(sighting, "memory"), "total",
                   dp_get_integer(properties, "global_mem_size"));
    if (dp_get_flag(sighting, "memory.unified") && dp_get_is(sighting, "vendor", "amd"))
        dp_put_integer(route, "addressable", dp_get_integer(sighting, "memory.total"));
}

static devpick_status probe(json_t *report)
{
    struct dp_opencl cl;
    devpick_status status = dp_opencl_load(&cl);
    if (status == DEVPICK_OK)
        status = dp_opencl_check_drivers(dp_opencl_each(&cl, sight, report, report), report);
    dp_report_note_libraries(report);
    return status;
}

const struct dp_backend dp_backend_opencl = {
    .name = "opencl",
    .api = DP_API_OPENCL,
    .variable_prefixes =
        (const char *const[]){"OCL_", "OPENCL_", "POCL_", "RUSTICL_", "CUDA_", "NVIDIA_", "GPU_",
                              "ROCR_", "HSA_", "ZE_", "NEO", "CL_", "MESA_", "DRI_", NULL},
    .path_variables =
        (const char *const[]){"OCL_ICD_VENDORS", "OCL_ICD_FILENAMES", "OPENCL_VENDOR_PATH", NULL},
    .manifest_folders = (const char *const[]){"/etc/OpenCL/vendors", NULL},
    .probe = probe,
    .measure = dp_opencl_measure,
    .open = dp_opencl_open,
    .close = dp_opencl_close,
};
