/* Metal's two ways to a device. METAL_DOUBLE names a file with `devices`, each a map of methods,
 * and perhaps `listed`: "late" for an empty list until the default device is made, or "never". */
#include "objc_double.h"
#include "portable.h"

#include <stdbool.h>

static bool made_default;

static json_t *mac(void)
{
    static json_t *loaded;
    double_need_pool();
    if (!loaded)
        loaded = description("METAL_DOUBLE");
    return loaded;
}

id MTLCopyAllDevices(void)
{
    const char *listed = text(mac(), "listed");
    if (double_fails())
        return nil;
    bool shown = !*listed || (made_default && strcmp(listed, "late") == 0);
    json_t *items = shown ? json_object_get(mac(), "devices") : NULL;
    return double_new(json_pack("{sO* si}", "items", items, "count", (int)json_array_size(items)));
}

id MTLCreateSystemDefaultDevice(void)
{
    json_t *device = json_array_get(json_object_get(mac(), "devices"), 0);
    made_default = true;
    double_log("default", number(device, "registryID"));
    return device && !double_fails() ? double_new(json_incref(device)) : nil;
}
