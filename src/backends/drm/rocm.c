#include "backends/drm/rocm.h"

#include "base/self.h"
#include "base/system.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const char RUNTIME_MASK[] = "ROCR_VISIBLE_DEVICES";

static const char *hip_mask(void)
{
    return dp_self_variable("HIP_VISIBLE_DEVICES") ? "HIP_VISIBLE_DEVICES" : "CUDA_VISIBLE_DEVICES";
}

static struct dp_path setting(const char *name)
{
    const char *value = dp_self_variable(name);
    return value ? dp_path("%s=%.1000s", name, value) : dp_path("%s", "");
}

static bool holds(const struct dp_rocm_layer *layer, size_t node)
{
    for (size_t i = 0; i < layer->count; i++)
        if (layer->nodes[i] == node)
            return true;
    return false;
}

static int64_t index_among(const char *entry, const struct dp_rocm_layer *layer)
{
    int64_t index;
    return dp_scan_integer(&entry, 10, &index) && !*entry && index < (int64_t)layer->count
               ? index
               : DP_UNKNOWN;
}

/* The index that an entry of a mask names: itself, or that of the one UUID which it begins. */
static int64_t resolve_as_runtime(char *entry, const struct dp_kfd *kfd,
                                  const struct dp_rocm_layer *layer)
{
    entry = dp_trim(entry);
    const char *digits = dp_after_any_case(entry, "GPU-");
    if (!digits)
        return index_among(entry, layer);
    int64_t index = DP_UNKNOWN;
    size_t matches = 0;
    for (size_t i = 0; *digits && i < layer->count; i++)
        if (dp_after_any_case(dp_kfd_uuid(&kfd->nodes[layer->nodes[i]]).text, entry) && !matches++)
            index = (int64_t)i;
    return matches == 1 ? index : DP_UNKNOWN;
}

/* HIP allows no spaces, leading zeros or other letter case, and takes the first UUID that fits. */
static int64_t resolve_as_hip(const char *entry, const struct dp_kfd *kfd,
                              const struct dp_rocm_layer *layer)
{
    for (size_t i = 0; dp_after(entry, "GPU-") && i < layer->count; i++)
        if (dp_after(dp_kfd_uuid(&kfd->nodes[layer->nodes[i]]).text, entry))
            return (int64_t)i;
    return entry[0] == '0' && entry[1] ? DP_UNKNOWN : index_among(entry, layer);
}

/* An entry that names nothing ends the list. A repeat ends the runtime's too, but HIP skips it. */
static void apply(const char *variable, const struct dp_kfd *kfd, const struct dp_rocm_layer *from,
                  struct dp_rocm_layer *to)
{
    const char *mask = dp_self_variable(variable);
    *to = *from;
    if (!mask)
        return;
    to->count = 0;
    struct dp_text entries = {0};
    dp_text_add(&entries, "%s", mask);
    for (char *entry = entries.data, *next; entry; entry = next) {
        if ((next = strchr(entry, ',')))
            *next++ = '\0';
        int64_t index = variable == RUNTIME_MASK ? resolve_as_runtime(entry, kfd, from)
                                                 : resolve_as_hip(entry, kfd, from);
        bool repeat = dp_known(index) && holds(to, from->nodes[index]);
        if (!dp_known(index) || (repeat && variable == RUNTIME_MASK))
            break;
        if (!repeat)
            to->nodes[to->count++] = from->nodes[index];
    }
    free(entries.data);
}

void dp_rocm_view(const struct dp_kfd *kfd, struct dp_rocm_view *view)
{
    view->accessible.count = 0;
    for (size_t i = 0; i < kfd->count; i++)
        if (!dp_known(kfd->nodes[i].render_minor) ||
            dp_file_access(dp_kfd_render_node(&kfd->nodes[i]).text) == 0)
            view->accessible.nodes[view->accessible.count++] = (uint16_t)i;
    apply(RUNTIME_MASK, kfd, &view->accessible, &view->runtime);
    apply(hip_mask(), kfd, &view->runtime, &view->hip);
}

struct dp_path dp_rocm_hider(const struct dp_rocm_view *view, size_t node)
{
    if (!holds(&view->accessible, node) || holds(&view->hip, node))
        return dp_path("%s", "");
    return setting(holds(&view->runtime, node) ? hip_mask() : RUNTIME_MASK);
}

struct dp_path dp_rocm_mask(void)
{
    return setting(dp_self_variable(RUNTIME_MASK) ? RUNTIME_MASK : hip_mask());
}

int64_t dp_rocm_override(const struct dp_kfd_node *node)
{
    const char *text = dp_variable(dp_path("HSA_OVERRIDE_GFX_VERSION_%" PRId64, node->id).text);
    if (!text)
        text = dp_variable("HSA_OVERRIDE_GFX_VERSION");
    int64_t target = 0;
    for (int i = 0; i < 3; i++) {
        int64_t part;
        if (!text || !dp_scan_integer(&text, 10, &part) || part > 99 ||
            *text++ != (i < 2 ? '.' : 0))
            return DP_UNKNOWN;
        target = target * 100 + part;
    }
    return target;
}
