/* GPUs as Linux sees them, whether or not any driver works. */
#include "backends/drm/conditions.h"
#include "base/tree.h"

#include <string.h>

struct function {
    int64_t address;
    int64_t class;
    int64_t vendor;
    int64_t product;
};

static bool is_gpu_class(int64_t class)
{
    enum { DISPLAY = 0x03, ACCELERATOR = 0x12 };
    return class >> 16 == DISPLAY || class >> 16 == ACCELERATOR;
}

static bool is_virtual(const char *folder)
{
    return *dp_attribute_link(folder, "physfn").text ||
           dp_file_exists(dp_path("%s/physfn", folder).text);
}

static bool is_gpu(const char *folder, const struct function *function)
{
    enum { OTHER_DISPLAY = 0x0380, ACCELERATOR = 0x12 };
    bool second_head = function->class >> 8 == OTHER_DISPLAY && (function->address & 7) != 0;
    bool foreign = function->class >> 16 == ACCELERATOR && function->vendor != DP_PCI_AMD;
    return is_gpu_class(function->class) && !second_head && !foreign && !is_virtual(folder);
}

/* A captured tree may have a copy in place of the link, or nothing. "" if none is bound. */
static struct dp_path kernel_driver(const char *folder)
{
    struct dp_path driver = dp_attribute_link(folder, "driver");
    if (*driver.text)
        return driver;
    char buffer[1024];
    const char *name =
        dp_field(dp_attribute_text(folder, "uevent", buffer, sizeof buffer), "DRIVER");
    if (name)
        return dp_path("%.*s", (int)strcspn(name, "\n"), name);
    struct dp_path copy = dp_path("%s/driver", folder);
    if (dp_file_exists(copy.text))
        dp_tree_refuse(copy.text, "is not a link, and no uevent beside it names the driver");
    return driver;
}

static void sight(const char *root, const char *folder, struct function function, json_t *report)
{
    if (!is_gpu(folder, &function))
        return;
    if (json_array_size(dp_get(report, "devices")) == DP_MAX_DEVICES)
        dp_tree_refuse(root, dp_path("is over the limit of %d devices", DP_MAX_DEVICES).text);
    struct dp_path driver = kernel_driver(folder);
    struct dp_path nvidia =
        dp_path("%s/proc/driver/nvidia/gpus/%s", root, dp_pci_text(function.address).text);
    if (!dp_known(function.vendor) && dp_folder_exists(nvidia.text)) {
        function.vendor = DP_PCI_NVIDIA;
        driver = dp_path("nvidia");
    }
    json_t *sighting = dp_card_add(report, function.address, function.vendor, function.product);
    dp_put_integer(sighting, "numa_node", dp_attribute_number(folder, "numa_node"));
    dp_put_text(sighting, "kernel_driver", driver.text);
    if (!*driver.text || dp_driver_passes_through(driver.text) ||
        dp_get_is(sighting, "kind", dp_kind_name(DP_DISPLAY)))
        return;
    char buffer[32];
    const char *power = dp_attribute_text(folder, "power/runtime_status", buffer, sizeof buffer);
    struct dp_card card = {root, folder, !power || !dp_after(power, "suspend"), sighting};
    if (!card.awake)
        dp_put_flag(sighting, "asleep", true);
    if (strcmp(driver.text, "amdgpu") == 0)
        dp_amdgpu_describe(&card);
    dp_conditions_offer(&card);
}

/* Any entry that was lost when a tree was saved may be a GPU's. */
static void refuse_if_lost(const char *folder)
{
    if (!dp_file_exists(folder))
        dp_tree_refuse(folder, "leads nowhere: save sys/devices with it");
}

/* Returns whether the bus is there to be listed. */
static bool scan_bus(const char *root, json_t *report)
{
    struct dp_listing names = dp_list(dp_path("%s/sys/bus/pci/devices", root).text, "");
    for (size_t i = 0; i < names.count; i++) {
        struct dp_path folder = dp_path("%s/sys/bus/pci/devices/%s", root, names.names[i]);
        struct function function = {.address = dp_pci_parse(names.names[i]),
                                    .class = dp_attribute_number(folder.text, "class")};
        if (!dp_known(function.class))
            refuse_if_lost(folder.text);
        if (!is_gpu_class(function.class))
            continue;
        if (!dp_known(function.address)) {
            dp_tree_refuse(folder.text, "is not named by a PCI address, such as 0000:17:00.0");
            continue;
        }
        function.vendor = dp_attribute_number(folder.text, "vendor");
        function.product = dp_attribute_number(folder.text, "device");
        sight(root, folder.text, function, report);
    }
    bool listed = names.count > 0;
    dp_listing_free(&names);
    return listed;
}

static bool parse_uevent(const char *lines, struct function *function)
{
    const char *class = dp_field(lines, "PCI_CLASS");
    const char *ids = dp_field(lines, "PCI_ID");
    const char *slot = dp_field(lines, "PCI_SLOT_NAME");
    if (!class || !ids || !slot)
        return false;
    function->address = dp_pci_parse(dp_path("%.*s", (int)strcspn(slot, "\n"), slot).text);
    return dp_known(function->address) && dp_scan_integer(&class, 16, &function->class) &&
           dp_scan_integer(&ids, 16, &function->vendor) && *ids++ == ':' &&
           dp_scan_integer(&ids, 16, &function->product);
}

static void scan_drm_class(const char *root, json_t *report)
{
    struct dp_listing names = dp_list(dp_path("%s/sys/class/drm", root).text, "card");
    for (size_t i = 0; i < names.count; i++) {
        struct dp_path folder = dp_path("%s/sys/class/drm/%s/device", root, names.names[i]);
        char buffer[1024];
        struct function function;
        if (strchr(names.names[i], '-')) /* a connector */
            continue;
        if (parse_uevent(dp_attribute_text(folder.text, "uevent", buffer, sizeof buffer),
                         &function))
            sight(root, folder.text, function, report);
        else
            refuse_if_lost(dp_path_folder(folder.text).text);
    }
    dp_listing_free(&names);
}

static void scan(const char *root, json_t *report)
{
    if (!scan_bus(root, report))
        scan_drm_class(root, report);
    dp_amd_add_nodes(root, report);
}

const struct dp_backend dp_backend_drm = {
    .name = "drm",
    .api = DP_API_CPU, /* so that it always runs */
    .scan = scan,
    .explain = dp_card_explain,
};
