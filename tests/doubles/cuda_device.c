/* What the CUDA driver tells about a device without a context. */
#include "cuda_double.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The header maps the bare name to _v2; the driver exports both. */
#undef cuDeviceGetUuid

CUresult cuDeviceGet(CUdevice *device, int ordinal)
{
    json_t *described;
    CUresult status = enter_device(__func__, ordinal, &described);
    if (!status)
        *device = ordinal;
    return status;
}

CUresult cuDeviceGetName(char *name, int len, CUdevice dev)
{
    json_t *device;
    CUresult status = enter_device(__func__, dev, &device);
    if (status)
        return status;
    if (len <= 0)
        return CUDA_ERROR_INVALID_VALUE;
    (void)snprintf(name, (size_t)len, "%s", text_at(device, "name"));
    return CUDA_SUCCESS;
}

static CUresult write_uuid(const json_t *device, CUuuid *uuid)
{
    const char *text = strchr(text_at(device, "uuid"), '-');
    for (size_t i = 0; i < sizeof uuid->bytes; i++, text += 2) {
        if (!text || strlen(text) < 2)
            return CUDA_ERROR_NOT_SUPPORTED;
        text += *text == '-';
        uuid->bytes[i] = (char)strtoul((char[]){text[0], text[1], '\0'}, NULL, 16);
    }
    return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice dev)
{
    json_t *device;
    CUresult status = enter_device(__func__, dev, &device);
    return status ? status : write_uuid(device_gpu(device), uuid);
}

CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice dev)
{
    json_t *device;
    CUresult status = enter_device(__func__, dev, &device);
    return status ? status : write_uuid(device, uuid);
}

CUresult cuDeviceGetPCIBusId(char *pciBusId, int len, CUdevice dev)
{
    json_t *device;
    CUresult status = enter_device(__func__, dev, &device);
    if (status)
        return status;
    struct pci_address pci = pci_at(device_gpu(device));
    bool fits = len > 0 && snprintf(pciBusId, (size_t)len, "%04X:%02X:%02X.%X", pci.domain, pci.bus,
                                    pci.device, pci.function) < len;
    return fits ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceTotalMem_v2(size_t *bytes, CUdevice dev)
{
    json_t *device;
    CUresult status = enter_device(__func__, dev, &device);
    if (!status)
        *bytes = device_usable_bytes(device);
    return status;
}

int property(json_t *device, const char *key)
{
    return (int)number_at(json_object_get(device, key) ? device : device_gpu(device), key);
}

int clock_mhz(json_t *device)
{
    int boost = property(device, "boost_clock_mhz");
    return boost ? boost : property(device, "max_sm_clock_mhz");
}

#define ATTRIBUTE(name) CU_DEVICE_ATTRIBUTE_##name

static CUresult read_attribute(json_t *device, CUdevice_attribute attribute, int *value)
{
    const struct pci_address pci = pci_at(device_gpu(device));
    const json_t *capability = json_object_get(device_gpu(device), "capability");
    const int major = (int)json_integer_value(json_array_get(capability, 0));
    const int minor = (int)json_integer_value(json_array_get(capability, 1));
    const bool small_sm = (major == 8 && minor > 0) || major >= 11;
    const int threads_per_sm = major == 7 && minor == 5 ? 1024 : small_sm ? 1536 : 2048;
    const int shared_kib = major < 8 ? 64 : small_sm ? 100 : major == 8 ? 164 : 228;
    /* A slice has its memory's share of the bus, in eighths. */
    const long long whole = number_at(device_gpu(device), "memory_total");
    const int eighths =
        whole ? (int)((8 * number_at(device, "memory_total") + whole / 2) / whole) : 8;
    const int memory_mhz = property(device, "cuda_memory_clock_mhz");
    const struct {
        CUdevice_attribute attribute;
        int value;
    } rows[] = {
        {ATTRIBUTE(COMPUTE_CAPABILITY_MAJOR), major},
        {ATTRIBUTE(COMPUTE_CAPABILITY_MINOR), minor},
        {ATTRIBUTE(MULTIPROCESSOR_COUNT), property(device, "sms")},
        {ATTRIBUTE(CLOCK_RATE), 1000 * clock_mhz(device)},
        {ATTRIBUTE(MEMORY_CLOCK_RATE),
         1000 * (memory_mhz ? memory_mhz : property(device, "max_memory_clock_mhz"))},
        {ATTRIBUTE(GLOBAL_MEMORY_BUS_WIDTH), property(device, "bus_bits") * eighths / 8},
        {ATTRIBUTE(L2_CACHE_SIZE), property(device, "l2_bytes")},
        {ATTRIBUTE(SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO), property(device, "fp64_ratio")},
        {ATTRIBUTE(INTEGRATED), property(device, "integrated")},
        {ATTRIBUTE(COMPUTE_MODE), property(device, "compute_mode")},
        {ATTRIBUTE(ECC_ENABLED), property(device, "ecc")},
        {ATTRIBUTE(KERNEL_EXEC_TIMEOUT), property(device, "display")},
        {ATTRIBUTE(PCI_DOMAIN_ID), (int)pci.domain},
        {ATTRIBUTE(PCI_BUS_ID), (int)pci.bus},
        {ATTRIBUTE(PCI_DEVICE_ID), (int)pci.device},
        {ATTRIBUTE(WARP_SIZE), 32},
        {ATTRIBUTE(MAX_THREADS_PER_BLOCK), 1024},
        {ATTRIBUTE(MAX_THREADS_PER_MULTIPROCESSOR), threads_per_sm},
        {ATTRIBUTE(MAX_BLOCKS_PER_MULTIPROCESSOR), threads_per_sm == 2048 ? 32 : 16},
        {ATTRIBUTE(MAX_BLOCK_DIM_X), 1024},
        {ATTRIBUTE(MAX_BLOCK_DIM_Y), 1024},
        {ATTRIBUTE(MAX_BLOCK_DIM_Z), 64},
        {ATTRIBUTE(MAX_GRID_DIM_X), INT32_MAX},
        {ATTRIBUTE(MAX_GRID_DIM_Y), 65535},
        {ATTRIBUTE(MAX_GRID_DIM_Z), 65535},
        {ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK), 48 * 1024},
        {ATTRIBUTE(MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
         (major < 7 ? 48 : shared_kib - (major > 7)) * 1024},
        {ATTRIBUTE(MAX_SHARED_MEMORY_PER_MULTIPROCESSOR), shared_kib * 1024},
        {ATTRIBUTE(MAX_REGISTERS_PER_BLOCK), 65536},
        {ATTRIBUTE(MAX_REGISTERS_PER_MULTIPROCESSOR), 65536},
        {ATTRIBUTE(TOTAL_CONSTANT_MEMORY), 65536},
        {ATTRIBUTE(MAX_PITCH), INT32_MAX},
        {ATTRIBUTE(TEXTURE_ALIGNMENT), 512},
        {ATTRIBUTE(ASYNC_ENGINE_COUNT), 2},
        {ATTRIBUTE(GPU_OVERLAP), 1},
        {ATTRIBUTE(CONCURRENT_KERNELS), 1},
        {ATTRIBUTE(CAN_MAP_HOST_MEMORY), 1},
        {ATTRIBUTE(UNIFIED_ADDRESSING), 1},
        {ATTRIBUTE(MANAGED_MEMORY), 1},
        {ATTRIBUTE(STREAM_PRIORITIES_SUPPORTED), 1},
        {ATTRIBUTE(CONCURRENT_MANAGED_ACCESS), major >= 6},
        {ATTRIBUTE(COMPUTE_PREEMPTION_SUPPORTED), major >= 6},
        {ATTRIBUTE(COOPERATIVE_LAUNCH), major >= 6},
        {ATTRIBUTE(MEMORY_POOLS_SUPPORTED), major >= 5},
        {ATTRIBUTE(PAGEABLE_MEMORY_ACCESS), property(device, "integrated")},
        {ATTRIBUTE(MULTI_GPU_BOARD), 0},
        {ATTRIBUTE(TCC_DRIVER), 0},
    };
    for (size_t i = 0; i < sizeof rows / sizeof *rows; i++) {
        if (rows[i].attribute == attribute) {
            *value = rows[i].value;
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

CUresult cuDeviceGetAttribute(int *pi, CUdevice_attribute attrib, CUdevice dev)
{
    json_t *device;
    CUresult status = enter_device(__func__, dev, &device);
    char call[64];
    snprintf(call, sizeof call, "%s %d", __func__, (int)attrib);
    if (!status)
        status = (CUresult)device_fault(device, call);
    return status ? status : read_attribute(device, attrib, pi);
}
