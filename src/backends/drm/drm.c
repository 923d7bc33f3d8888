/* GPUs as the kernel sees them, whether or not any driver works. Only files are read that do not
 * wake a sleeping device. */
#include "backends/drm/pci_names.h"
#include "backends/failure.h"
#include "backends/sighting.h"
#include "base/attribute.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { ANY_PRODUCT = -1, AMD = 0x1002, INTEL = 0x8086 };

static bool only_displays(int64_t vendor, int64_t product)
{
    static const int64_t chips[][2] = {
        /* Emulated: Cirrus, Bochs, QXL, virtio, VMware, VirtualBox, Hyper-V, Amazon, Google, Xen,
         * Parallels, S3. */
        {0x1013, ANY_PRODUCT},
        {0x1234, ANY_PRODUCT},
        {0x1b36, ANY_PRODUCT},
        {0x1af4, ANY_PRODUCT},
        {0x15ad, ANY_PRODUCT},
        {0x80ee, ANY_PRODUCT},
        {0x1414, ANY_PRODUCT},
        {0x1d0f, ANY_PRODUCT},
        {0x1ae0, ANY_PRODUCT},
        {0x5853, ANY_PRODUCT},
        {0x1ab8, ANY_PRODUCT},
        {0x5333, ANY_PRODUCT},
        /* Server management: ASPEED, Matrox, Huawei, XGI, Silicon Motion, ES1000, Rage XL. */
        {0x1a03, ANY_PRODUCT},
        {0x102b, ANY_PRODUCT},
        {0x19e5, ANY_PRODUCT},
        {0x18ca, ANY_PRODUCT},
        {0x126f, ANY_PRODUCT},
        {AMD, 0x515e},
        {AMD, 0x4752},
    };
    for (size_t i = 0; i < DP_COUNT(chips); i++)
        if (chips[i][0] == vendor && (chips[i][1] == ANY_PRODUCT || chips[i][1] == product))
            return true;
    return false;
}

static struct dp_path pci_folder(const char *root, const char *address)
{
    return dp_path("%s/sys/bus/pci/devices/%s", root, address);
}

static bool passes_through(const char *driver)
{
    return dp_after(driver, "vfio") || strcmp(driver, "pci-stub") == 0 ||
           strcmp(driver, "pciback") == 0;
}

static void sight(const char *folder, int64_t address, json_t *report)
{
    enum { DISPLAY = 0x03, OTHER_DISPLAY = 0x0380, ACCELERATOR = 0x12 };
    int64_t class = dp_attribute_number(folder, "class");
    if (class >> 16 != DISPLAY && class >> 16 != ACCELERATOR)
        return;
    int64_t vendor = dp_attribute_number(folder, "vendor");
    int64_t product = dp_attribute_number(folder, "device");
    bool second_head = class >> 8 == OTHER_DISPLAY && (address & 7) != 0;
    bool virtual_function = *dp_attribute_link(folder, "physfn").text;
    if ((class >> 16 == ACCELERATOR && vendor != AMD) || second_head || virtual_function)
        return;

    json_t *sighting = dp_sighting_add(report, "pci");
    dp_put_text(sighting, "vendor", dp_vendor_name(vendor));
    if (only_displays(vendor, product))
        dp_sighting_put_kind(sighting, DP_DISPLAY);
    else if (vendor == INTEL && address == dp_pci_address(0, 0, 2, 0))
        dp_sighting_put_kind(sighting, DP_INTEGRATED);
    else
        dp_sighting_put_kind(sighting, DP_DISCRETE);
    dp_put_text(sighting, "pci", dp_pci_text(address).text);
    if (dp_known(vendor) && dp_known(product))
        dp_put_format(sighting, "pci_id", "%04x:%04x", (uint16_t)vendor, (uint16_t)product);
    dp_put_integer(sighting, "numa_node", dp_attribute_number(folder, "numa_node"));
    struct dp_path driver = dp_attribute_link(folder, "driver");
    dp_put_text(sighting, "kernel_driver", driver.text);
    char buffer[32];
    const char *power = dp_attribute_text(folder, "power/runtime_status", buffer, sizeof buffer);
    if (power && strcmp(power, "suspended") == 0 && *driver.text && !passes_through(driver.text) &&
        !only_displays(vendor, product))
        dp_put_flag(sighting, "asleep", true);
}

static void scan(const char *root, json_t *report)
{
    struct dp_listing functions = dp_list(pci_folder(root, "").text, "");
    for (size_t i = 0; i < functions.count; i++) {
        int64_t address = dp_pci_parse(functions.names[i]);
        if (dp_known(address))
            sight(pci_folder(root, functions.names[i]).text, address, report);
    }
    dp_listing_free(&functions);
}

/* The node through which programs reach the device; "" if the kernel does not say. */
static struct dp_path device_node(const json_t *device)
{
    const char *address = dp_get_text_or(device, "pci", "");
    if (dp_get_is(device, "kernel_driver", "nvidia")) {
        char buffer[2048];
        const char *facts = dp_attribute_text(dp_path("/proc/driver/nvidia/gpus/%s", address).text,
                                              "information", buffer, sizeof buffer);
        int64_t minor = dp_field_number(facts, "Device Minor");
        return dp_known(minor) ? dp_path("/dev/nvidia%lld", (long long)minor)
                               : dp_path("/dev/nvidiactl");
    }
    struct dp_listing nodes =
        dp_list(dp_path("%s/drm", pci_folder("", address).text).text, "renderD");
    struct dp_path node = nodes.count ? dp_path("/dev/dri/%s", nodes.names[0]) : dp_path("%s", "");
    dp_listing_free(&nodes);
    return node;
}

static bool explain_node(json_t *device)
{
    struct dp_path node = device_node(device);
    if (!*node.text)
        return false;
    /* Opening NVIDIA's node starts the card, which can take seconds, or hang. */
    int refusal = dp_get_is(device, "kernel_driver", "nvidia") ? dp_file_access(node.text)
                                                               : dp_file_try_open(node.text);
    if (refusal == ENOENT)
        dp_put_format(device, "reason", "%s is missing: in a container, pass the GPU in",
                      node.text);
    else if (refusal == EACCES)
        dp_put_format(device, "reason", "no permission for %s: join the group '%s'", node.text,
                      dp_file_group(node.text).text);
    else if (refusal == EPERM)
        dp_put_format(device, "reason", "this container or job may not open %s", node.text);
    else
        return false;
    dp_sighting_put_state(device, DP_DENIED, NULL);
    dp_device_put_node(device, node.text, refusal);
    return true;
}

static void explain_missing_api(json_t *device, const json_t *backends)
{
    struct dp_text tried = {0};
    dp_api_set apis = dp_vendor_apis(dp_get_text(device, "vendor"));
    for (enum dp_api api = 0; api < DP_API_OTHER; api++) {
        const json_t *backend = dp_get(backends, dp_api_name(api));
        if (!backend || !(apis & DP_API_BIT(api)))
            continue;
        dp_text_separate(&tried, "; ");
        dp_text_add(&tried, "%s: %s", dp_api_name(api),
                    dp_get_text_or(backend, "detail", "no installed driver lists it"));
    }
    dp_sighting_put_state(device, DP_BROKEN, NULL);
    dp_put_format(device, "reason", "no compute driver reaches it (%s)",
                  tried.length ? tried.data : "devpick has none of its APIs");
    free(tried.data);
}

static bool any_skipped(json_t *backends)
{
    const char *name;
    const json_t *backend;
    json_object_foreach (backends, name, backend)
        if (dp_get_is(backend, "status", "skipped"))
            return true;
    return false;
}

static void explain_unreached(json_t *device, const struct dp_findings *findings)
{
    const char *driver = dp_get_text(device, "kernel_driver");
    if (dp_get_is(device, "kind", dp_kind_name(DP_DISPLAY)))
        dp_put_text(device, "reason", "an emulated or management display chip: it cannot compute");
    else if (driver && passes_through(driver))
        dp_sighting_put_state(device, DP_HIDDEN, "it is set aside for a virtual machine");
    else if (!driver)
        dp_sighting_put_state(device, DP_BROKEN, "no kernel driver is bound to it");
    else if (*findings->root)
        dp_put_text(device, "reason", "a captured tree does not show its compute drivers");
    else if (any_skipped((json_t *)findings->backends))
        dp_put_text(device, "reason", "its drivers were not asked, which would wake a GPU");
    else if (!explain_node(device))
        explain_missing_api(device, findings->backends);
}

static void explain(json_t *device, const struct dp_findings *findings)
{
    if (!dp_get(device, "pci"))
        return;
    if (!dp_get(device, "name"))
        dp_pci_put_name(device);
    if (dp_get_flag(device, "asleep") && !dp_get(device, "state"))
        dp_sighting_put_state(device, DP_ASLEEP, "it is powered down until it is used");
    json_object_del(device, "asleep");
    if (!dp_get(device, "state") && !dp_has_open_route(device))
        explain_unreached(device, findings);
}

const struct dp_backend dp_backend_drm = {
    .name = "drm",
    .api = DP_API_CPU, /* so that it always runs */
    .scan = scan,
    .explain = explain,
};
