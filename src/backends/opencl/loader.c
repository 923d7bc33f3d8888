#include "backends/opencl/loader.h"

#include "backends/sighting.h"
#include "base/android.h"
#include "base/library.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_PLATFORMS = 64, MAX_DEVICES = 256, MAX_TEXT = 1 << 20 };

static devpick_status load_from(const char *library, struct dp_opencl *cl)
{
#define SYMBOL(name) {#name, offsetof(struct dp_opencl, name), DP_REQUIRED},
    static const struct dp_symbol symbols[] = {DP_OPENCL_FUNCTIONS(SYMBOL)};
    *cl = (struct dp_opencl){.library = library};
    return dp_library_load(library, symbols, DP_COUNT(symbols), cl);
}

static bool has_platform(const struct dp_opencl *cl)
{
    cl_uint count = 0;
    return cl->clGetPlatformIDs(0, NULL, &count) == CL_SUCCESS && count > 0;
}

/* Android's drivers have no manifests, so a loader finds none of them. */
static devpick_status load_from_vendor(struct dp_opencl *cl)
{
    static const char *const libraries[] = {
        "libOpenCL.so",
        "/vendor/lib64/libOpenCL.so",
        "/system/vendor/lib64/libOpenCL.so",
        "/vendor/lib64/egl/libGLES_mali.so",
        "/system/vendor/lib64/egl/libGLES_mali.so",
        "/vendor/lib64/libPVROCL.so",
    };
    struct dp_path failure = {""};
    for (size_t i = 0; i < DP_COUNT(libraries); i++) {
        devpick_status status = load_from(libraries[i], cl);
        if (status == DEVPICK_OK && has_platform(cl))
            return DEVPICK_OK;
        if (status == DEVPICK_ERROR_FAILED && (!*failure.text || *libraries[i] == '/'))
            failure = dp_path("%s", dp_error_message());
    }
    return *failure.text ? dp_fail(DEVPICK_ERROR_FAILED, "%s", failure.text)
                         : dp_fail(DEVPICK_ERROR_NO_MATCH, "no OpenCL driver is installed");
}

devpick_status dp_opencl_load(struct dp_opencl *cl)
{
    devpick_status status = load_from("libOpenCL.so.1", cl);
    if (!dp_is_android("") || (status == DEVPICK_OK && has_platform(cl)))
        return status;
    return load_from_vendor(cl);
}

devpick_status dp_opencl_check(const char *call, cl_int result)
{
    return result == CL_SUCCESS ? DEVPICK_OK
                                : dp_fail(DEVPICK_ERROR_FAILED, "%s returned %d", call, result);
}

devpick_status dp_opencl_each(const struct dp_opencl *cl, dp_opencl_visitor *visit, void *context,
                              json_t *notes)
{
    cl_platform_id platforms[MAX_PLATFORMS];
    cl_uint platform_count = 0;
    cl_int result = cl->clGetPlatformIDs(MAX_PLATFORMS, platforms, &platform_count);
    if (result == CL_PLATFORM_NOT_FOUND_KHR || (result == CL_SUCCESS && platform_count == 0))
        return dp_fail(DEVPICK_ERROR_NO_MATCH, "no OpenCL driver is installed");
    if (result != CL_SUCCESS)
        return dp_opencl_check("clGetPlatformIDs", result);
    for (unsigned p = 0; p < platform_count && p < MAX_PLATFORMS; p++) {
        cl_device_id devices[MAX_DEVICES];
        cl_uint count = 0;
        result = cl->clGetDeviceIDs(platforms[p], CL_DEVICE_TYPE_ALL, MAX_DEVICES, devices, &count);
        if (result != CL_SUCCESS)
            count = 0;
        if (notes) {
            char name[256] = "";
            cl->clGetPlatformInfo(platforms[p], CL_PLATFORM_NAME, sizeof name - 1, name, NULL);
            json_t *entry = dp_append(dp_array_in(notes, "platforms"), json_object());
            dp_put_text(entry, "name", name);
            dp_put_integer(entry, "devices", count);
            if (result != CL_SUCCESS && result != CL_DEVICE_NOT_FOUND)
                dp_put_format(entry, "detail", "clGetDeviceIDs returned %d", result);
        }
        for (unsigned d = 0; d < count && d < MAX_DEVICES; d++)
            visit(cl, &(struct dp_opencl_device){platforms[p], devices[d], p, d}, context);
    }
    return DEVPICK_OK;
}

int64_t dp_opencl_number(const struct dp_opencl *cl, cl_device_id device, cl_device_info property)
{
    union {
        uint32_t narrow;
        int64_t wide;
    } value = {.wide = 0};
    size_t size = 0;
    if (cl->clGetDeviceInfo(device, property, sizeof value, &value, &size) != CL_SUCCESS)
        return DP_UNKNOWN;
    return size == sizeof value.narrow ? value.narrow : value.wide;
}

char *dp_opencl_text(const struct dp_opencl *cl, cl_device_id device, cl_device_info property)
{
    size_t size = 0;
    if (cl->clGetDeviceInfo(device, property, 0, NULL, &size) != CL_SUCCESS || size > MAX_TEXT)
        return NULL;
    char *text = calloc(size + 1, 1);
    if (!text)
        dp_note_out_of_memory();
    else if (cl->clGetDeviceInfo(device, property, size, text, NULL) != CL_SUCCESS)
        text[0] = '\0';
    return text;
}

bool dp_opencl_has(const char *extensions, const char *name)
{
    for (const char *at = extensions; at && (at = strstr(at, name)); at++)
        if ((at == extensions || at[-1] == ' ') && (!at[strlen(name)] || at[strlen(name)] == ' '))
            return true;
    return false;
}

static int64_t pci_address(const struct dp_opencl *cl, cl_device_id id, const char *extensions)
{
    enum { KHR_BUS = 0x410F, AMD_TOPOLOGY = 0x4037, NV_BUS = 0x4008, NV_SLOT, NV_DOMAIN };
    cl_uint parts[4];
    if (dp_opencl_has(extensions, "cl_khr_pci_bus_info") &&
        cl->clGetDeviceInfo(id, KHR_BUS, sizeof parts, parts, NULL) == CL_SUCCESS)
        return dp_pci_address(parts[0], parts[1], parts[2], parts[3]);
    unsigned char topology[24];
    if (dp_opencl_has(extensions, "cl_amd_device_attribute_query") &&
        cl->clGetDeviceInfo(id, AMD_TOPOLOGY, sizeof topology, topology, NULL) == CL_SUCCESS)
        return dp_pci_address(0, topology[21], topology[22], topology[23]);
    if (!dp_opencl_has(extensions, "cl_nv_device_attribute_query"))
        return DP_UNKNOWN;
    int64_t bus = dp_opencl_number(cl, id, NV_BUS);
    int64_t slot = dp_opencl_number(cl, id, NV_SLOT);
    int64_t domain = dp_most(dp_opencl_number(cl, id, NV_DOMAIN), 0);
    if (!dp_known(bus) || !dp_known(slot))
        return DP_UNKNOWN;
    return dp_pci_address((uint32_t)domain, (uint32_t)bus, (uint32_t)slot >> 3, (uint32_t)slot);
}

/* Apple's OpenCL gives a renderer's id, such as 0x1027f00, in place of the vendor's. */
static const char *vendor_of(const struct dp_opencl *cl, cl_device_id id)
{
    const char *vendor = dp_vendor_name(dp_opencl_number(cl, id, CL_DEVICE_VENDOR_ID));
    if (vendor)
        return vendor;
    char *text = dp_opencl_text(cl, id, CL_DEVICE_VENDOR);
    vendor = dp_vendor_leading(text);
    free(text);
    return vendor;
}

json_t *dp_opencl_identify(const struct dp_opencl *cl, const struct dp_opencl_device *device,
                           json_t *sighting)
{
    enum { UUID = 0x106A, LUID_VALID = 0x106C, LUID = 0x106D, AMD_BOARD_NAME = 0x4038 };
    cl_device_id id = device->id;
    char *extensions = dp_opencl_text(cl, id, CL_DEVICE_EXTENSIONS);
    char *name = dp_opencl_text(cl, id, CL_DEVICE_NAME);
    dp_put_text(sighting, "name", name);
    if (dp_opencl_has(extensions, "cl_amd_device_attribute_query")) {
        /* AMD's device name is the chip's, such as gfx1030. */
        char *board = dp_opencl_text(cl, id, AMD_BOARD_NAME);
        dp_put_text(sighting, "architecture", name);
        dp_put_text(sighting, "name", board);
        free(board);
        dp_put_flag(sighting, "any_domain", !dp_opencl_has(extensions, "cl_khr_pci_bus_info"));
    }
    dp_put_text(sighting, "vendor", vendor_of(cl, id));
    unsigned char bytes[16];
    if (dp_opencl_has(extensions, "cl_khr_device_uuid")) {
        if (cl->clGetDeviceInfo(id, UUID, 16, bytes, NULL) == CL_SUCCESS)
            dp_sighting_put_uuid(sighting, bytes);
        if (dp_opencl_number(cl, id, LUID_VALID) == CL_TRUE &&
            cl->clGetDeviceInfo(id, LUID, 8, bytes, NULL) == CL_SUCCESS)
            dp_sighting_put_luid(sighting, bytes);
    }
    dp_put_text(sighting, "pci", dp_pci_text(pci_address(cl, id, extensions)).text);
    free(name);
    free(extensions);
    json_t *route = dp_sighting_add_route(sighting, DP_API_OPENCL);
    dp_put_format(route, "spec", "opencl:%u:%u", device->platform_index, device->index);
    return route;
}

struct search {
    const struct dp_target *target;
    int likeness;
    struct dp_opencl_device *found;
};

static void compare(const struct dp_opencl *cl, const struct dp_opencl_device *device,
                    void *context)
{
    struct search *search = context;
    json_t *sighting = json_object();
    dp_opencl_identify(cl, device, sighting);
    int likeness = dp_sighting_likeness(sighting, search->target);
    json_decref(sighting);
    if (likeness > search->likeness) {
        search->likeness = likeness;
        *search->found = *device;
    }
}

devpick_status dp_opencl_find(const struct dp_opencl *cl, const struct dp_target *target,
                              struct dp_opencl_device *device)
{
    struct search search = {.target = target, .found = device};
    if (dp_opencl_each(cl, compare, &search, NULL) != DEVPICK_OK)
        return DEVPICK_ERROR_FAILED;
    return search.likeness ? DEVPICK_OK
                           : dp_fail(DEVPICK_ERROR_FAILED, "OpenCL no longer shows the device");
}
