/* NVML's queries about one GPU or MIG slice. */
#include "nvml_double.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

static unsigned unsigned_at(nvmlDevice_t device, const char *key)
{
    return (unsigned)number_at(described(device), key);
}

static bool in_mig_mode(nvmlDevice_t device)
{
    return json_object_get(described(device), "mig") != NULL;
}

static nvmlReturn_t get_unsigned(const char *function, nvmlDevice_t device, const char *key,
                                 unsigned *value)
{
    nvmlReturn_t status = enter_gpu(function, device, key);
    if (!status)
        *value = unsigned_at(device, key);
    return status;
}

/* NOLINTBEGIN(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */
#define NUMBER_QUERY(function, type, key)                                                          \
    nvmlReturn_t function(nvmlDevice_t device, type *value)                                        \
    {                                                                                              \
        nvmlReturn_t status = enter_gpu(__func__, device, key);                                    \
        if (!status)                                                                               \
            *value = (type)number_at(described(device), key);                                      \
        return status;                                                                             \
    }

#define TEXT_QUERY(function, enter, key)                                                           \
    nvmlReturn_t function(nvmlDevice_t device, char *text, unsigned int length)                    \
    {                                                                                              \
        nvmlReturn_t status = enter(__func__, device, key);                                        \
        return status ? status : write_text(text_at(described(device), key), text, length);        \
    }

TEXT_QUERY(nvmlDeviceGetName, enter_device, "name")
TEXT_QUERY(nvmlDeviceGetSerial, enter_gpu, "serial")
TEXT_QUERY(nvmlDeviceGetVbiosVersion, enter_gpu, "vbios")
NUMBER_QUERY(nvmlDeviceGetMinorNumber, unsigned, "minor")
NUMBER_QUERY(nvmlDeviceGetComputeMode, nvmlComputeMode_t, "compute_mode")
NUMBER_QUERY(nvmlDeviceGetCurrPcieLinkGeneration, unsigned, "pcie_gen")
NUMBER_QUERY(nvmlDeviceGetMaxPcieLinkGeneration, unsigned, "max_pcie_gen")
NUMBER_QUERY(nvmlDeviceGetCurrPcieLinkWidth, unsigned, "pcie_width")
NUMBER_QUERY(nvmlDeviceGetMaxPcieLinkWidth, unsigned, "max_pcie_width")
NUMBER_QUERY(nvmlDeviceGetMemoryBusWidth, unsigned, "bus_bits")
NUMBER_QUERY(nvmlDeviceGetNumGpuCores, unsigned, "cores")
NUMBER_QUERY(nvmlDeviceGetNumaNodeId, unsigned, "memory_numa_node")
NUMBER_QUERY(nvmlDeviceGetPowerUsage, unsigned, "power_mw")
NUMBER_QUERY(nvmlDeviceGetEnforcedPowerLimit, unsigned, "power_limit_mw")
NUMBER_QUERY(nvmlDeviceGetCurrentClocksEventReasons, unsigned long long, "throttle_reasons")
NUMBER_QUERY(nvmlDeviceGetCurrentClocksThrottleReasons, unsigned long long, "throttle_reasons")
NUMBER_QUERY(nvmlDeviceGetPersistenceMode, nvmlEnableState_t, "persistence")
NUMBER_QUERY(nvmlDeviceGetDisplayActive, nvmlEnableState_t, "display")
/* NOLINTEND(bugprone-macro-parentheses, readability-inconsistent-declaration-parameter-name) */

nvmlReturn_t nvmlDeviceGetUUID(nvmlDevice_t device, char *uuid, unsigned int length)
{
    nvmlReturn_t status = enter_device(__func__, device, "uuid");
    if (status)
        return status;
    size_t prefix = unsigned_at(device, "nvgpu") ? strlen("GPU-") : 0;
    return write_text(text_at(described(device), "uuid") + prefix, uuid, length);
}

nvmlReturn_t nvmlDeviceGetTemperature(nvmlDevice_t device, nvmlTemperatureSensors_t sensorType,
                                      unsigned int *temp)
{
    nvmlReturn_t status = get_unsigned(__func__, device, "temperature", temp);
    return status || sensorType == NVML_TEMPERATURE_GPU ? status : NVML_ERROR_INVALID_ARGUMENT;
}

nvmlReturn_t nvmlDeviceGetClockInfo(nvmlDevice_t device, nvmlClockType_t type, unsigned int *clock)
{
    const char *key = type == NVML_CLOCK_MEM ? "memory_clock_mhz" : "sm_clock_mhz";
    return get_unsigned(__func__, device, key, clock);
}

nvmlReturn_t nvmlDeviceGetMaxClockInfo(nvmlDevice_t device, nvmlClockType_t type,
                                       unsigned int *clock)
{
    const char *key = type == NVML_CLOCK_MEM ? "max_memory_clock_mhz" : "max_sm_clock_mhz";
    nvmlReturn_t status = get_unsigned(__func__, device, key, clock);
    return !status && type == NVML_CLOCK_MEM && unsigned_at(device, "integrated")
               ? NVML_ERROR_NOT_SUPPORTED
               : status;
}

nvmlReturn_t nvmlDeviceGetEccMode(nvmlDevice_t device, nvmlEnableState_t *current,
                                  nvmlEnableState_t *pending)
{
    nvmlReturn_t status = enter_gpu(__func__, device, "ecc");
    if (!status)
        *current = *pending = (nvmlEnableState_t)unsigned_at(device, "ecc");
    return status;
}

nvmlReturn_t nvmlDeviceGetTotalEccErrors(nvmlDevice_t device, nvmlMemoryErrorType_t type,
                                         nvmlEccCounterType_t counter, unsigned long long *count)
{
    nvmlReturn_t status = enter_gpu(__func__, device, "ecc_errors");
    const char *key = type == NVML_MEMORY_ERROR_TYPE_CORRECTED ? "corrected" : "uncorrected";
    if (!status && counter != NVML_VOLATILE_ECC)
        return NVML_ERROR_NOT_SUPPORTED;
    if (!status)
        *count =
            (unsigned long long)number_at(json_object_get(described(device), "ecc_errors"), key);
    return status;
}

nvmlReturn_t nvmlDeviceGetCudaComputeCapability(nvmlDevice_t device, int *major, int *minor)
{
    nvmlReturn_t status = enter_gpu(__func__, device, "capability");
    if (!status && json_unpack(described(device), "{s:[ii]}", "capability", major, minor) != 0)
        return NVML_ERROR_UNKNOWN;
    return status;
}

nvmlReturn_t nvmlDeviceGetUtilizationRates(nvmlDevice_t device, nvmlUtilization_t *utilization)
{
    nvmlReturn_t status = enter_gpu(__func__, device, "utilization");
    if (status)
        return status;
    if (in_mig_mode(device))
        return NVML_ERROR_NOT_SUPPORTED;
    utilization->gpu = unsigned_at(device, "utilization");
    utilization->memory = unsigned_at(device, "memory_utilization");
    return NVML_SUCCESS;
}

static nvmlReturn_t enter_memory(const char *function, nvmlDevice_t device)
{
    nvmlReturn_t status = enter_device(function, device, "memory_total");
    if (status)
        return status;
    if (unsigned_at(device, "integrated"))
        return NVML_ERROR_NOT_SUPPORTED;
    return unsigned_at(device, "mig_parent_denied") ? NVML_ERROR_NO_PERMISSION : NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo(nvmlDevice_t device, nvmlMemory_t *memory)
{
    nvmlReturn_t status = enter_memory(__func__, device);
    if (status)
        return status;
    memory->total = (unsigned long long)number_at(described(device), "memory_total");
    memory->free = device_free_bytes(described(device));
    memory->used = memory->total - memory->free;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryInfo_v2(nvmlDevice_t device, nvmlMemory_v2_t *memory)
{
    nvmlReturn_t status = enter_memory(__func__, device);
    if (status)
        return status;
    if (memory->version != nvmlMemory_v2)
        return NVML_ERROR_ARGUMENT_VERSION_MISMATCH;
    memory->total = (unsigned long long)number_at(described(device), "memory_total");
    memory->reserved = (unsigned long long)number_at(described(device), "memory_reserved");
    memory->free = device_free_bytes(described(device));
    memory->used = memory->total - memory->reserved - memory->free;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMemoryAffinity(nvmlDevice_t device, unsigned int nodeSetSize,
                                         unsigned long *nodeSet, nvmlAffinityScope_t scope)
{
    nvmlReturn_t status = enter_gpu(__func__, device, "numa_node");
    if (status)
        return status;
    if (!nodeSetSize || scope > NVML_AFFINITY_SCOPE_SOCKET)
        return NVML_ERROR_INVALID_ARGUMENT;
    const unsigned node = unsigned_at(device, "numa_node"), bits = sizeof *nodeSet * CHAR_BIT;
    for (unsigned word = 0; word < nodeSetSize; word++)
        nodeSet[word] = word == node / bits ? 1UL << node % bits : 0;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetMigMode(nvmlDevice_t device, unsigned int *currentMode,
                                  unsigned int *pendingMode)
{
    nvmlReturn_t status = enter_gpu(__func__, device, "mig_slots");
    if (!status)
        *currentMode = *pendingMode = in_mig_mode(device);
    return status;
}

/* A GPU without MIG answers 0, not an error. */
nvmlReturn_t nvmlDeviceGetMaxMigDeviceCount(nvmlDevice_t device, unsigned int *count)
{
    nvmlReturn_t status = enter_gpu(__func__, device, "name");
    if (!status)
        *count = unsigned_at(device, "mig_slots");
    return status;
}

/* Only a slice has a GPU instance, and only a slice answers. */
nvmlReturn_t nvmlDeviceGetAttributes_v2(nvmlDevice_t device, nvmlDeviceAttributes_t *attributes)
{
    nvmlReturn_t status = enter_device(__func__, device, "gpu_instance");
    if (status)
        return status;
    *attributes = (nvmlDeviceAttributes_t){
        .multiprocessorCount = unsigned_at(device, "sms"),
        .gpuInstanceSliceCount = unsigned_at(device, "sevenths"),
        .computeInstanceSliceCount = unsigned_at(device, "sevenths"),
        .memorySizeMB = device_usable_bytes(described(device)) >> 20,
    };
    return NVML_SUCCESS;
}

static void write_pci(const json_t *device, nvmlPciInfo_t *info)
{
    const struct pci_address pci = pci_at(device);
    *info = (nvmlPciInfo_t){
        .domain = pci.domain,
        .bus = pci.bus,
        .device = pci.device,
        .pciDeviceId = (unsigned)number_at(device, "pci_id"),
        .pciSubSystemId = (unsigned)number_at(device, "pci_subsystem_id"),
    };
    (void)snprintf(info->busId, sizeof info->busId, "%08X:%02X:%02X.%X", pci.domain, pci.bus & 0xFF,
                   pci.device & 0x1F, pci.function & 7);
    (void)snprintf(info->busIdLegacy, sizeof info->busIdLegacy, "%04X:%02X:%02X.%X",
                   pci.domain & 0xFFFF, pci.bus & 0xFF, pci.device & 0x1F, pci.function & 7);
}

nvmlReturn_t nvmlDeviceGetPciInfo_v3(nvmlDevice_t device, nvmlPciInfo_t *pci)
{
    nvmlReturn_t status = enter_gpu(__func__, device, "pci");
    if (!status)
        write_pci(described(device), pci);
    return status;
}

static nvmlReturn_t enter_link(const char *function, nvmlDevice_t device, unsigned link,
                               json_t **peer)
{
    nvmlReturn_t status = enter_gpu(function, device, "nvlinks");
    if (status)
        return status;
    *peer = json_array_get(json_object_get(described(device), "nvlinks"), link);
    return *peer ? NVML_SUCCESS : NVML_ERROR_INVALID_ARGUMENT;
}

static nvmlReturn_t enter_active_link(const char *function, nvmlDevice_t device, unsigned link,
                                      json_t **peer)
{
    nvmlReturn_t status = enter_link(function, device, link, peer);
    return status || json_is_object(*peer) ? status : NVML_ERROR_NOT_SUPPORTED;
}

nvmlReturn_t nvmlDeviceGetNvLinkState(nvmlDevice_t device, unsigned int link,
                                      nvmlEnableState_t *isActive)
{
    json_t *peer;
    nvmlReturn_t status = enter_link(__func__, device, link, &peer);
    if (!status)
        *isActive = json_is_object(peer) ? NVML_FEATURE_ENABLED : NVML_FEATURE_DISABLED;
    return status;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemotePciInfo_v2(nvmlDevice_t device, unsigned int link,
                                                 nvmlPciInfo_t *pci)
{
    json_t *peer;
    nvmlReturn_t status = enter_active_link(__func__, device, link, &peer);
    if (!status)
        write_pci(peer, pci);
    return status;
}

nvmlReturn_t nvmlDeviceGetNvLinkRemoteDeviceType(nvmlDevice_t device, unsigned int link,
                                                 nvmlIntNvLinkDeviceType_t *pNvLinkDeviceType)
{
    json_t *peer;
    nvmlReturn_t status = enter_active_link(__func__, device, link, &peer);
    if (!status)
        *pNvLinkDeviceType = number_at(peer, "switch") ? NVML_NVLINK_DEVICE_TYPE_SWITCH
                                                       : NVML_NVLINK_DEVICE_TYPE_GPU;
    return status;
}
