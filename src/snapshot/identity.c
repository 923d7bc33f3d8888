#include "snapshot/identity.h"

#include "base/quantity.h"
#include "base/text.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

static const char *const api_names[] = {"cpu", "cuda", "metal", "hip", "opencl", "vulkan", "other"};

const char *dp_api_name(enum dp_api api)
{
    return api_names[api];
}

enum dp_api dp_api_find(const char *name)
{
    if (dp_equal(name, "rocm"))
        return DP_API_HIP;
    if (dp_equal(name, "mps"))
        return DP_API_METAL;
    int api = 0;
    while (api < DP_API_OTHER && !dp_equal(name, api_names[api]))
        api++;
    return (enum dp_api)api;
}

devpick_status dp_api_set_parse(const char *list, dp_api_set *set)
{
    *set = list ? DP_API_BIT(DP_API_CPU) : DP_ALL_APIS;
    if (!list)
        return DEVPICK_OK;
    char copy[256];
    if (strlen(list) >= sizeof copy)
        return dp_fail(DEVPICK_ERROR_ARGUMENT, "the list of APIs is over 255 characters long");
    dp_copy(copy, sizeof copy, list);
    char *cursor = copy;
    for (const char *name; (name = dp_split(&cursor, ','));) {
        enum dp_api api = dp_api_find(name);
        if (api == DP_API_OTHER && dp_choose("API", name, api_names, DP_API_OTHER) < 0)
            return DEVPICK_ERROR_ARGUMENT;
        *set |= DP_API_BIT(api);
    }
    return DEVPICK_OK;
}

static const struct {
    int64_t pci_id;
    const char *name;
    dp_api_set own_apis;
} vendors[] = {
    {0x10de, "nvidia", DP_API_BIT(DP_API_CUDA)},
    {0x1002, "amd", DP_API_BIT(DP_API_HIP)},
    {0x1022, "amd", DP_API_BIT(DP_API_HIP)},
    {0x106b, "apple", DP_API_BIT(DP_API_METAL)},
    {0x8086, "intel", 0},
    {0x13b5, "arm", 0},
    {0x5143, "qualcomm", 0},
    {0x1010, "imagination", 0},
    {0x14e4, "broadcom", 0},
    {0x1414, "microsoft", 0},
};

dp_api_set dp_vendor_apis(const char *vendor)
{
    dp_api_set apis = DP_API_BIT(DP_API_OPENCL) | DP_API_BIT(DP_API_VULKAN);
    for (size_t i = 0; vendor && i < DP_COUNT(vendors); i++)
        if (dp_equal(vendor, vendors[i].name))
            apis |= vendors[i].own_apis;
    return apis;
}

const char *dp_vendor_name(int64_t pci_id)
{
    for (size_t i = 0; i < DP_COUNT(vendors); i++)
        if (vendors[i].pci_id == pci_id)
            return vendors[i].name;
    return NULL;
}

const char *dp_vendor_leading(const char *text)
{
    for (size_t i = 0; text && i < DP_COUNT(vendors); i++) {
        const char *rest = dp_after_any_case(text, vendors[i].name);
        if (rest && (!*rest || strchr(" (", *rest)))
            return vendors[i].name;
    }
    return NULL;
}

bool dp_indices_parse(const char *text, int indices[2])
{
    indices[0] = indices[1] = DP_ANY;
    for (int i = 0; i < 2; i++) {
        int64_t index;
        text += strspn(text, " ");
        if (*text == '*')
            text++;
        else if (dp_scan_integer(&text, 10, &index) && index <= INT_MAX)
            indices[i] = (int)index;
        else
            return false;
        text += strspn(text, " ");
        if (*text != ':')
            return !*text;
        text++;
    }
    return false;
}

int64_t dp_pci_address(uint32_t domain, uint32_t bus, uint32_t device, uint32_t function)
{
    return (int64_t)domain << 16 | (bus & 0xff) << 8 | (device & 0x1f) << 3 | (function & 7);
}

int64_t dp_pci_parse(const char *text)
{
    int64_t parts[3];
    int64_t function;
    size_t count = 0;
    do {
        if (!text || count == DP_COUNT(parts) || !dp_scan_integer(&text, 16, &parts[count++]))
            return DP_UNKNOWN;
    } while (*text++ == ':');
    if (count < 2 || text[-1] != '.' || !dp_scan_integer(&text, 16, &function) || *text)
        return DP_UNKNOWN;
    int64_t domain = count == 3 ? parts[0] : 0;
    int64_t bus = parts[count - 2];
    int64_t device = parts[count - 1];
    if (domain > UINT32_MAX || bus > 0xff || device > 0x1f || function > 7)
        return DP_UNKNOWN;
    return dp_pci_address((uint32_t)domain, (uint32_t)bus, (uint32_t)device, (uint32_t)function);
}

struct dp_pci_text dp_pci_text(int64_t address)
{
    struct dp_pci_text pci = {""};
    if (dp_known(address))
        snprintf(pci.text, sizeof pci.text, "%04x:%02x:%02x.%x", (unsigned)(address >> 16),
                 (unsigned)(address >> 8 & 0xff), (unsigned)(address >> 3 & 0x1f),
                 (unsigned)(address & 7));
    return pci;
}

struct dp_uuid dp_uuid_format(const char *prefix, const unsigned char bytes[16])
{
    struct dp_uuid uuid = {""};
    static const unsigned char none[16];
    if (memcmp(bytes, none, sizeof none) == 0)
        return uuid;
    dp_copy(uuid.text, sizeof "GPU-", prefix);
    char *out = uuid.text + strlen(uuid.text);
    for (int i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *out++ = '-';
        *out++ = "0123456789abcdef"[bytes[i] >> 4];
        *out++ = "0123456789abcdef"[bytes[i] & 15];
    }
    return uuid;
}

struct dp_uuid dp_uuid_digits(const char *text)
{
    struct dp_uuid digits = {""};
    if (!text)
        return digits;
    if (dp_after_any_case(text, "GPU-") || dp_after_any_case(text, "MIG-"))
        text += 4;
    if (text[strspn(text, "0123456789abcdefABCDEF-")] || strlen(text) >= sizeof digits.text)
        return digits;
    for (char *out = digits.text; *text; text++)
        if (*text != '-')
            *out++ = *text;
    dp_lower(digits.text);
    return digits;
}

int dp_capability_parse(const char *text)
{
    int64_t major;
    int64_t minor = 0;
    text += strspn(text, " \t");
    if (!dp_scan_integer(&text, 10, &major) || major > 999)
        return DP_UNKNOWN;
    if (*text == '.') {
        text++;
        if (!dp_scan_integer(&text, 10, &minor) || minor > 99)
            return DP_UNKNOWN;
    }
    return text[strspn(text, " \t\r\n")] ? DP_UNKNOWN : (int)(major * 100 + minor);
}
