#include "portable.h"

#include <vulkan/vulkan_core.h>

VkResult vkCreateInstance(const VkInstanceCreateInfo *request,
                          const VkAllocationCallbacks *allocator, VkInstance *instance)
{
    (void)allocator;
    *instance = (VkInstance)description("VK_DOUBLE");
    if (number(*instance, "portability") &&
        !(request->flags & VK_INSTANCE_CREATE_ENUMERATE_PORTABILITY_BIT_KHR))
        return VK_ERROR_INCOMPATIBLE_DRIVER;
    return (VkResult)number(*instance, "result");
}

void vkDestroyInstance(VkInstance instance, const VkAllocationCallbacks *allocator)
{
    (void)instance;
    (void)allocator;
}

VkResult vkEnumeratePhysicalDevices(VkInstance instance, uint32_t *count, VkPhysicalDevice *devices)
{
    const json_t *described = json_object_get((json_t *)instance, "devices");
    for (uint32_t i = 0; devices && i < *count && i < json_array_size(described); i++)
        devices[i] = (VkPhysicalDevice)json_array_get(described, i);
    *count = (uint32_t)json_array_size(described);
    return VK_SUCCESS;
}

VkResult vkEnumerateDeviceExtensionProperties(VkPhysicalDevice device, const char *layer,
                                              uint32_t *count, VkExtensionProperties *extensions)
{
    (void)layer;
    static const char *const offers[][2] = {{"pci", VK_EXT_PCI_BUS_INFO_EXTENSION_NAME},
                                            {"free", VK_EXT_MEMORY_BUDGET_EXTENSION_NAME}};
    *count = 0;
    for (size_t i = 0; i < 2; i++) {
        if (!json_object_get((json_t *)device, offers[i][0]))
            continue;
        if (extensions)
            snprintf(extensions[*count].extensionName, VK_MAX_EXTENSION_NAME_SIZE, "%s",
                     offers[i][1]);
        ++*count;
    }
    return VK_SUCCESS;
}

void vkGetPhysicalDeviceProperties(VkPhysicalDevice device, VkPhysicalDeviceProperties *properties)
{
    *properties = (VkPhysicalDeviceProperties){
        .apiVersion = VK_API_VERSION_1_3,
        .vendorID = (uint32_t)number(device, "vendor"),
        .deviceType = (VkPhysicalDeviceType)number(device, "vulkan_type")};
    snprintf(properties->deviceName, sizeof properties->deviceName, "%s", text(device, "name"));
    bytes(device, "raw_name", (unsigned char *)properties->deviceName);
}

void vkGetPhysicalDeviceProperties2(VkPhysicalDevice device,
                                    VkPhysicalDeviceProperties2 *properties)
{
    vkGetPhysicalDeviceProperties(device, &properties->properties);
    for (VkBaseOutStructure *next = properties->pNext; next; next = next->pNext) {
        unsigned char pci[4] = {0};
        if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_ID_PROPERTIES) {
            VkPhysicalDeviceIDProperties *ids = (void *)next;
            bytes(device, "uuid", ids->deviceUUID);
            ids->deviceLUIDValid = bytes(device, "luid", ids->deviceLUID) > 0;
        } else if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_DRIVER_PROPERTIES) {
            ((VkPhysicalDeviceDriverProperties *)next)->driverID =
                (VkDriverId)number(device, "driver");
        } else if (next->sType == VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_PCI_BUS_INFO_PROPERTIES_EXT) {
            bytes(device, "pci", pci);
            *(VkPhysicalDevicePCIBusInfoPropertiesEXT *)next =
                (VkPhysicalDevicePCIBusInfoPropertiesEXT){next->sType, next->pNext, pci[0],
                                                          pci[1],      pci[2],      pci[3]};
        }
    }
}

void vkGetPhysicalDeviceFeatures(VkPhysicalDevice device, VkPhysicalDeviceFeatures *features)
{
    (void)device;
    *features = (VkPhysicalDeviceFeatures){0};
}

void vkGetPhysicalDeviceMemoryProperties(VkPhysicalDevice device,
                                         VkPhysicalDeviceMemoryProperties *memory)
{
    /* As on real cards, the host's heap may come first, and be the larger. */
    *memory = (VkPhysicalDeviceMemoryProperties){
        .memoryHeapCount = 2,
        .memoryHeaps = {{(VkDeviceSize)1 << 40, 0},
                        {(VkDeviceSize)number(device, "memory"), VK_MEMORY_HEAP_DEVICE_LOCAL_BIT}}};
}

void vkGetPhysicalDeviceMemoryProperties2(VkPhysicalDevice device,
                                          VkPhysicalDeviceMemoryProperties2 *memory)
{
    vkGetPhysicalDeviceMemoryProperties(device, &memory->memoryProperties);
    VkPhysicalDeviceMemoryBudgetPropertiesEXT *budget = memory->pNext;
    budget->heapUsage[1] = 4096;
    budget->heapBudget[1] = (VkDeviceSize)number(device, "free") + 4096;
}

void vkGetPhysicalDeviceQueueFamilyProperties(VkPhysicalDevice device, uint32_t *count,
                                              VkQueueFamilyProperties *families)
{
    (void)device;
    if (families)
        families[0] =
            (VkQueueFamilyProperties){.queueFlags = VK_QUEUE_COMPUTE_BIT, .queueCount = 1};
    *count = 1;
}
