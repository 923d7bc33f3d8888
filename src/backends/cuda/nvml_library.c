#include "backends/cuda/nvml.h"

#include "backends/failure.h"
#include "backends/sighting.h"
#include "base/attribute.h"
#include "base/library.h"

#define SYMBOL(name, member, need)                                                                 \
    {                                                                                              \
        "nvml" name, offsetof(struct dp_nvml, member), DP_##need                                   \
    }
#define GETTER(name, member) SYMBOL("DeviceGet" name, member, OPTIONAL)

static const struct dp_symbol symbols[] = {
    SYMBOL("Init_v2", init, REQUIRED),
    SYMBOL("Shutdown", shutdown, REQUIRED),
    SYMBOL("DeviceGetCount_v2", count, REQUIRED),
    SYMBOL("DeviceGetHandleByIndex_v2", device, REQUIRED),
    SYMBOL("SystemGetDriverVersion", driver_version, OPTIONAL),
    SYMBOL("SystemGetCudaDriverVersion_v2", cuda_version, OPTIONAL),
    GETTER("PciInfo_v3", pci),
    GETTER("CudaComputeCapability", capability),
    GETTER("MemoryInfo", memory),
    GETTER("MemoryInfo_v2", memory_v2),
    GETTER("UtilizationRates", utilization),
    GETTER("MigMode", mig_mode),
    GETTER("MigDeviceHandleByIndex", slice),
    GETTER("Attributes_v2", slice_attributes),
    GETTER("NvLinkRemotePciInfo_v2", link_peer),
    GETTER("CurrentClocksEventReasons", throttle_reasons),
    GETTER("CurrentClocksThrottleReasons", throttle_reasons),
    GETTER("TotalEccErrors", ecc_errors),
    GETTER("Name", name),
    GETTER("UUID", uuid),
    GETTER("VbiosVersion", vbios),
    GETTER("MinorNumber", minor_number),
    GETTER("ComputeMode", compute_mode),
    GETTER("DisplayActive", display),
    GETTER("MaxMigDeviceCount", slice_slots),
    GETTER("NumGpuCores", cores),
    GETTER("MemoryBusWidth", bus_width),
    GETTER("MemoryAffinity", nearest_nodes),
    GETTER("CurrPcieLinkGeneration", generation),
    GETTER("CurrPcieLinkWidth", width),
    GETTER("MaxPcieLinkGeneration", max_generation),
    GETTER("MaxPcieLinkWidth", max_width),
    GETTER("PowerUsage", power_usage),
    GETTER("EnforcedPowerLimit", power_limit),
    GETTER("MaxClockInfo", max_clock),
    GETTER("Temperature", temperature),
    GETTER("NvLinkState", link_state),
    GETTER("NvLinkRemoteDeviceType", link_peer_type),
    /* Drivers 535.43 to 535.86 wrote larger entries from _v3; _v2 has always had this layout. */
    GETTER("ComputeRunningProcesses_v2", compute_processes),
    GETTER("MPSComputeRunningProcesses_v2", mps_processes),
    GETTER("GraphicsRunningProcesses_v2", graphics_processes),
};

static devpick_status fail_to_start(int result)
{
    if (result == DP_NVML_DRIVER_NOT_LOADED)
        return dp_fail(DEVPICK_ERROR_FAILED,
                       "nvmlInit returned 9: the nvidia kernel module is not loaded");
    if (result != DP_NVML_VERSION_MISMATCH)
        return dp_fail(DEVPICK_ERROR_FAILED, "nvmlInit returned %d", result);
    char buffer[64];
    const char *module = dp_attribute_text("/sys/module/nvidia", "version", buffer, sizeof buffer);
    return dp_fail(DEVPICK_ERROR_FAILED,
                   "nvmlInit returned 18: the library and the kernel module (%s) differ in "
                   "version; reboot, or reinstall the driver",
                   module ? module : "not in /sys/module");
}

devpick_status dp_nvml_start(struct dp_nvml *nvml, unsigned *device_count, json_t *report)
{
    *nvml = (struct dp_nvml){0};
    devpick_status status = dp_library_load("libnvidia-ml.so.1", symbols, DP_COUNT(symbols), nvml);
    if (status != DEVPICK_OK)
        return status;
    int result = nvml->init();
    if (result != 0) {
        dp_report_put_failure(report, result, "libnvidia-ml.so.");
        return fail_to_start(result);
    }
    result = nvml->count(device_count);
    if (result == 0 && *device_count <= DP_MAX_DEVICES)
        return DEVPICK_OK;
    nvml->shutdown();
    return dp_fail(DEVPICK_ERROR_FAILED, "nvmlDeviceGetCount failed (%d)", result);
}

int64_t dp_nvml_get(dp_nvml_number *get, void *device)
{
    unsigned value;
    return get && get(device, &value) == 0 ? (int64_t)value : DP_UNKNOWN;
}

int64_t dp_nvml_get_at(dp_nvml_indexed *get, void *device, unsigned index)
{
    unsigned value;
    return get && get(device, index, &value) == 0 ? (int64_t)value : DP_UNKNOWN;
}

void dp_nvml_put_text(json_t *object, const char *key, dp_nvml_text *get, void *device)
{
    char text[128] = "";
    if (get && get(device, text, sizeof text - 1) == 0)
        dp_put_text(object, key, text);
}

int64_t dp_nvml_address(const struct dp_nvml_pci *pci)
{
    char text[sizeof pci->bus_id + 1];
    dp_copy(text, sizeof text, pci->bus_id);
    return dp_pci_parse(text);
}

json_t *dp_nvml_sight(const struct dp_nvml *nvml, void *device, json_t *report, const char *source)
{
    json_t *sighting = dp_sighting_add(report, source);
    dp_put_text(sighting, "vendor", "nvidia");
    dp_nvml_put_text(sighting, "uuid", nvml->uuid, device);
    struct dp_nvml_pci pci;
    if (nvml->pci && nvml->pci(device, &pci) == 0)
        dp_put_text(sighting, "pci", dp_pci_text(dp_nvml_address(&pci)).text);
    return sighting;
}
