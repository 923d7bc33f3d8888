/* Stands in, by LD_PRELOAD, for the memory queries of Intel's kernel drivers. A render node is a
 * plain file that holds JSON: `driver`, `total`, `used`, and `hang`. */
#include <errno.h>
#include <i915_drm.h>
#include <jansson.h>
#include <stdarg.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

/* libdrm has no xe_drm.h, so this follows the kernel's. */
struct xe_query {
    uint64_t extensions;
    uint32_t query, size;
    uint64_t data, reserved[2];
};
struct xe_regions {
    uint32_t count, pad;
    struct {
        uint16_t mem_class, instance;
        uint32_t min_page_size;
        uint64_t total_size, used, cpu_visible_size, cpu_visible_used, reserved[6];
    } regions[2];
};
#define XE_DEVICE_QUERY 0xC0286440UL

static const uint64_t HOST_BYTES = UINT64_C(64) << 30;

static void *pointer(uint64_t address)
{
    return (void *)(uintptr_t)address; /* NOLINT(performance-no-int-to-ptr) */
}

static int answer_i915(const struct drm_i915_query *query, uint64_t total, uint64_t used)
{
    struct drm_i915_query_item *item = pointer(query->items_ptr);
    struct drm_i915_query_memory_regions *reply = pointer(item->data_ptr);
    int32_t size = sizeof *reply + 2 * sizeof reply->regions[0];
    if (query->num_items != 1 || item->query_id != DRM_I915_QUERY_MEMORY_REGIONS ||
        item->length < size)
        return -1;
    item->length = size;
    reply->num_regions = total ? 2 : 1;
    reply->regions[0] = (struct drm_i915_memory_region_info){.probed_size = HOST_BYTES};
    reply->regions[1] =
        (struct drm_i915_memory_region_info){.region = {I915_MEMORY_CLASS_DEVICE, 0},
                                             .probed_size = total,
                                             .unallocated_size = total - used};
    return 0;
}

static int answer_xe(struct xe_query *query, uint64_t total, uint64_t used)
{
    struct xe_regions reply = {.count = total ? 2 : 1,
                               .regions = {{.total_size = HOST_BYTES},
                                           {.mem_class = 1, .total_size = total, .used = used}}};
    if (query->query != 1 || (query->size && query->size != sizeof reply))
        return -1;
    if (query->size)
        memcpy(pointer(query->data), &reply, sizeof reply);
    query->size = sizeof reply;
    return 0;
}

int ioctl(int file, unsigned long request, ...)
{
    va_list arguments;
    va_start(arguments, request);
    void *argument = va_arg(arguments, void *);
    va_end(arguments);
    if (request != DRM_IOCTL_I915_QUERY && request != XE_DEVICE_QUERY)
        return (int)syscall(SYS_ioctl, file, request, argument);
    lseek(file, 0, SEEK_SET);
    json_t *card = json_loadfd(file, 0, NULL);
    const char *driver = "";
    json_int_t total = 0;
    json_int_t used = 0;
    int hang = 0;
    json_unpack(card, "{ss sI sI s?b}", "driver", &driver, "total", &total, "used", &used, "hang",
                &hang);
    if (hang)
        sleep(300);
    int result = -1;
    if (strcmp(driver, "xe") == 0 && request == XE_DEVICE_QUERY)
        result = answer_xe(argument, (uint64_t)total, (uint64_t)used);
    else if (strcmp(driver, "i915") == 0 && request == DRM_IOCTL_I915_QUERY)
        result = answer_i915(argument, (uint64_t)total, (uint64_t)used);
    json_decref(card);
    errno = EINVAL;
    return result;
}
