#include "portable.h"

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <CL/cl_ext.h>

static cl_int answer(const void *value, size_t length, size_t room, void *target, size_t *written)
{
    if (!length || (target && room < length))
        return CL_INVALID_VALUE;
    if (target)
        memcpy(target, value, length);
    if (written)
        *written = length;
    return CL_SUCCESS;
}

static cl_int list(const json_t *items, cl_uint room, void **target, cl_uint *count, cl_int if_none)
{
    for (cl_uint i = 0; i < room && i < json_array_size(items); i++)
        target[i] = json_array_get(items, i);
    *count = (cl_uint)json_array_size(items);
    return *count ? CL_SUCCESS : if_none;
}

cl_int clGetPlatformIDs(cl_uint room, cl_platform_id *platforms, cl_uint *count)
{
    return list(json_object_get(description("OPENCL_DOUBLE"), "platforms"), room,
                (void **)platforms, count, CL_PLATFORM_NOT_FOUND_KHR);
}

cl_int clGetPlatformInfo(cl_platform_id platform, cl_platform_info what, size_t room, void *value,
                         size_t *written)
{
    const char *name = text(platform, "name");
    return answer(name, what == CL_PLATFORM_NAME ? strlen(name) + 1 : 0, room, value, written);
}

cl_int clGetDeviceIDs(cl_platform_id platform, cl_device_type type, cl_uint room,
                      cl_device_id *devices, cl_uint *count)
{
    (void)type;
    if (number(platform, "result"))
        return (cl_int)number(platform, "result");
    return list(json_object_get((json_t *)platform, "devices"), room, (void **)devices, count,
                CL_DEVICE_NOT_FOUND);
}

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void *value,
                       size_t *written)
{
    static const struct {
        cl_device_info what;
        const char *key;
        size_t size; /* 0 for text */
    } facts[] = {
        {CL_DEVICE_NAME, "name", 0},
        {CL_DEVICE_TYPE, "opencl_type", sizeof(cl_device_type)},
        {CL_DEVICE_VENDOR, "vendor_text", 0},
        {CL_DEVICE_VENDOR_ID, "vendor", sizeof(cl_uint)},
        {CL_DEVICE_GLOBAL_MEM_SIZE, "memory", sizeof(cl_ulong)},
        {CL_DEVICE_HOST_UNIFIED_MEMORY, "unified", sizeof(cl_bool)},
    };
    for (size_t i = 0; i < sizeof facts / sizeof *facts; i++) {
        json_int_t figure = number(device, facts[i].key);
        const char *words = text(device, facts[i].key);
        if (facts[i].what == what)
            return facts[i].size ? answer(&figure, facts[i].size, room, value, written)
                                 : answer(words, strlen(words) + 1, room, value, written);
    }
    static const char extensions[] = "cl_khr_device_uuid cl_khr_pci_bus_info";
    unsigned char raw[CL_UUID_SIZE_KHR];
    static const char amd_extensions[] = "cl_amd_device_attribute_query";
    if (what == CL_DEVICE_EXTENSIONS && number(device, "amd_topology"))
        return answer(amd_extensions, sizeof amd_extensions, room, value, written);
    if (what == CL_DEVICE_TOPOLOGY_AMD && bytes(device, "pci", raw))
        return answer(&(cl_device_topology_amd){.pcie = {(cl_uint)number(device, "amd_topology"),
                                                         {0},
                                                         (cl_char)raw[1],
                                                         (cl_char)raw[2],
                                                         (cl_char)raw[3]}},
                      sizeof(cl_device_topology_amd), room, value, written);
    if (what == CL_DEVICE_EXTENSIONS)
        return answer(extensions, sizeof extensions, room, value, written);
    if (what == CL_DEVICE_UUID_KHR)
        return answer(raw, bytes(device, "uuid", raw), room, value, written);
    if (what != CL_DEVICE_PCI_BUS_INFO_KHR || !bytes(device, "pci", raw))
        return number(device, "refusal") ? (cl_int)number(device, "refusal") : CL_INVALID_VALUE;
    cl_device_pci_bus_info_khr bus = {raw[0], raw[1], raw[2], raw[3]};
    return answer(&bus, sizeof bus, room, value, written);
}
