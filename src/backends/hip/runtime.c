#include "backends/hip/runtime.h"

#include "backends/drm/rocm.h"
#include "backends/sighting.h"
#include "base/library.h"

#include <stdlib.h>

#define SYMBOL(name, member)                                                                       \
    {                                                                                              \
        "hip" name, offsetof(struct dp_hip, member), DP_REQUIRED                                   \
    }

static const struct dp_symbol symbols[] = {
    SYMBOL("Init", init),
    SYMBOL("RuntimeGetVersion", version),
    SYMBOL("GetErrorName", error_name),
    SYMBOL("GetDeviceCount", device_count),
    SYMBOL("DeviceGetName", device_name),
    SYMBOL("DeviceGetPCIBusId", device_pci),
    SYMBOL("DeviceTotalMem", device_memory),
    SYMBOL("DeviceGetAttribute", device_attribute),
    SYMBOL("GetDevice", get_device),
    SYMBOL("SetDevice", set_device),
    SYMBOL("MemGetInfo", memory_info),
    SYMBOL("StreamCreateWithFlags", stream_create),
    SYMBOL("StreamSynchronize", stream_synchronize),
    SYMBOL("StreamDestroy", stream_destroy),
    /* Deprecated, so a later release may lack them. */
    {"hipDevicePrimaryCtxRetain", offsetof(struct dp_hip, primary_retain), DP_OPTIONAL},
    {"hipDevicePrimaryCtxRelease", offsetof(struct dp_hip, primary_release), DP_OPTIONAL},
};

devpick_status dp_hip_load(struct dp_hip *hip)
{
    static const char *const names[] = {"libamdhip64.so.7", "libamdhip64.so.6", "libamdhip64.so.5"};
    *hip = (struct dp_hip){0};
    /* Handles from a second copy of HIP would be of no use to the program. */
    for (size_t i = 0; i < DP_COUNT(names); i++)
        if (dp_library_is_loaded(names[i]))
            return dp_library_load(names[i], symbols, DP_COUNT(symbols), hip);
    for (size_t i = 0; i < DP_COUNT(names); i++) {
        devpick_status status = dp_library_load(names[i], symbols, DP_COUNT(symbols), hip);
        if (status != DEVPICK_ERROR_NO_MATCH)
            return status;
    }
    return dp_fail(DEVPICK_ERROR_NO_MATCH, "libamdhip64 is not installed");
}

devpick_status dp_hip_check(const struct dp_hip *hip, const char *call, int result)
{
    if (result == 0)
        return DEVPICK_OK;
    const char *name = hip->error_name(result);
    return dp_fail(DEVPICK_ERROR_FAILED, "%s returned %d (%s)", call, result,
                   name ? name : "unnamed");
}

static void sight(const struct dp_hip *hip, int device, json_t *report)
{
    enum { INTEGRATED = 16 };
    json_t *sighting = dp_sighting_add(report, "hip");
    dp_put_text(sighting, "vendor", "amd");
    char text[256] = "";
    if (hip->device_name(text, sizeof text - 1, device) == 0)
        dp_put_text(sighting, "name", text);
    if (hip->device_pci(text, sizeof text - 1, device) == 0)
        dp_put_text(sighting, "pci", dp_pci_text(dp_pci_parse(text)).text);
    int integrated = 0;
    hip->device_attribute(&integrated, INTEGRATED, device);
    dp_sighting_put_kind(sighting, integrated ? DP_INTEGRATED : DP_DISCRETE);
    json_t *route = dp_sighting_add_route(sighting, DP_API_HIP);
    dp_put_format(route, "spec", "hip:%d", device);
    int version;
    if (hip->version(&version) == 0)
        dp_put_format(route, "driver", "%d.%d.%d", version / 10000000, version / 100000 % 100,
                      version % 100000);
    size_t bytes;
    if (hip->device_memory(&bytes, device) == 0) {
        dp_put_integer(dp_get(sighting, "memory"), "total", (int64_t)bytes);
        dp_put_integer(route, "addressable", (int64_t)bytes);
    }
}

static bool view_agrees(const struct dp_kfd *kfd, const struct dp_rocm_view *view,
                        const json_t *sightings)
{
    bool agrees = view->hip.count == json_array_size(sightings);
    for (size_t i = 0; agrees && i < view->hip.count; i++)
        agrees = dp_pci_parse(dp_get_text(json_array_get(sightings, i), "pci")) >> 3 ==
                 kfd->nodes[view->hip.nodes[i]].pci >> 3;
    return agrees;
}

/* Not every release says which partition of a card a device is, but KFD's order and the masks do.
 */
static void name_partitions(json_t *sightings)
{
    struct dp_kfd kfd = dp_kfd_read("");
    struct dp_rocm_view view;
    dp_rocm_view(&kfd, &view);
    bool agrees = view_agrees(&kfd, &view, sightings);
    for (size_t i = 0; agrees && i < view.hip.count; i++)
        dp_put_text(json_array_get(sightings, i), "pci",
                    dp_pci_text(kfd.nodes[view.hip.nodes[i]].pci).text);
    free(kfd.nodes);
}

devpick_status dp_hip_sight_all(const struct dp_hip *hip, json_t *report)
{
    enum { NO_DEVICE = 100, INVALID_DEVICE = 101 }; /* releases differ in which says "none" */
    int count = 0;
    const char *call = "hipInit";
    int result = hip->init(0);
    if (result == 0) {
        call = "hipGetDeviceCount";
        result = hip->device_count(&count);
    }
    if (result == NO_DEVICE || result == INVALID_DEVICE)
        return DEVPICK_OK;
    if (result != 0)
        return dp_hip_check(hip, call, result);
    for (int device = 0; device < count && device < DP_MAX_DEVICES; device++)
        sight(hip, device, report);
    name_partitions(dp_get(report, "devices"));
    return DEVPICK_OK;
}
