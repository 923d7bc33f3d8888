#include "decide/mask.h"

static void add_variable(const struct dp_choice *choice, const char *name, enum dp_api api,
                         struct dp_text *text)
{
    dp_text_add(text, "%s=", name);
    const char *separator = "";
    for (size_t i = 0; i < choice->count; i++) {
        const struct devpick_device *device = choice->chosen[i]->device;
        const struct dp_route *route = dp_device_route(device, DP_API_BIT(api));
        if (!route || (device->kind == DP_CPU && choice->chosen[i]->route != route))
            continue;
        if (api == DP_API_CUDA && device->uuid)
            dp_text_add(text, "%s%s", separator, device->uuid);
        else
            dp_text_add(text, "%s%d", separator, route->indices[0]);
        separator = ",";
    }
    dp_text_add(text, "\n");
}

static bool any_gpu_under(const struct dp_snapshot *snapshot, enum dp_api api)
{
    for (size_t i = 0; i < snapshot->device_count; i++)
        if (dp_is_gpu(&snapshot->devices[i]) &&
            dp_device_route(&snapshot->devices[i], DP_API_BIT(api)))
            return true;
    return false;
}

void dp_mask_write(const struct dp_choice *choice, struct dp_text *text)
{
    const struct dp_snapshot *snapshot = choice->contest.snapshot;
    add_variable(choice, "CUDA_VISIBLE_DEVICES", DP_API_CUDA, text);
    if (any_gpu_under(snapshot, DP_API_HIP))
        add_variable(choice, "HIP_VISIBLE_DEVICES", DP_API_HIP, text);
    if (any_gpu_under(snapshot, DP_API_VULKAN) || choice->chosen[0]->route->api == DP_API_VULKAN)
        add_variable(choice, "GGML_VK_VISIBLE_DEVICES", DP_API_VULKAN, text);
}
