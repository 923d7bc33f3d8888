#include "backends/vulkan/compute.h"
#include "base/library.h"

#include <stdlib.h>
#include <string.h>

struct features {
    VkPhysicalDeviceFeatures2 v10;
    VkPhysicalDeviceVulkan11Features v11;
    VkPhysicalDeviceVulkan12Features v12;
    VkPhysicalDeviceVulkan13Features v13;
    VkPhysicalDeviceCooperativeMatrixFeaturesNV matrices;
};

/* Those that compute work can use, and that cost nothing unused, as bounds checks would. */
#define FEATURE(name) offsetof(struct features, name)
static const size_t compute_features[] = {
    FEATURE(v10.features.shaderFloat64),
    FEATURE(v10.features.shaderInt64),
    FEATURE(v10.features.shaderInt16),
    FEATURE(v10.features.shaderStorageBufferArrayDynamicIndexing),
    FEATURE(v10.features.shaderStorageImageExtendedFormats),
    FEATURE(v10.features.shaderStorageImageReadWithoutFormat),
    FEATURE(v10.features.shaderStorageImageWriteWithoutFormat),
    FEATURE(v11.storageBuffer16BitAccess),
    FEATURE(v11.uniformAndStorageBuffer16BitAccess),
    FEATURE(v11.storagePushConstant16),
    FEATURE(v11.variablePointersStorageBuffer),
    FEATURE(v11.variablePointers),
    FEATURE(v12.storageBuffer8BitAccess),
    FEATURE(v12.uniformAndStorageBuffer8BitAccess),
    FEATURE(v12.storagePushConstant8),
    FEATURE(v12.shaderBufferInt64Atomics),
    FEATURE(v12.shaderSharedInt64Atomics),
    FEATURE(v12.shaderFloat16),
    FEATURE(v12.shaderInt8),
    FEATURE(v12.scalarBlockLayout),
    FEATURE(v12.uniformBufferStandardLayout),
    FEATURE(v12.shaderSubgroupExtendedTypes),
    FEATURE(v12.subgroupBroadcastDynamicId),
    FEATURE(v12.hostQueryReset),
    FEATURE(v12.timelineSemaphore),
    FEATURE(v12.bufferDeviceAddress),
    FEATURE(v12.vulkanMemoryModel),
    FEATURE(v12.vulkanMemoryModelDeviceScope),
    FEATURE(v13.subgroupSizeControl),
    FEATURE(v13.computeFullSubgroups),
    FEATURE(v13.synchronization2),
    FEATURE(v13.shaderZeroInitializeWorkgroupMemory),
    FEATURE(v13.shaderIntegerDotProduct),
    FEATURE(v13.maintenance4),
    FEATURE(matrices.cooperativeMatrix),
};

/* Links the structures that this device knows, with every feature off. */
static void chain_features(const struct dp_vulkan_facts *facts, struct features *features)
{
    *features = (struct features){
        .v10.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_FEATURES_2,
        .v11.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_1_FEATURES,
        .v12.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES,
        .v13.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES,
        .matrices.sType = VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_COOPERATIVE_MATRIX_FEATURES_NV,
    };
    if (facts->properties.apiVersion < VK_API_VERSION_1_2)
        return;
    features->v10.pNext = &features->v11;
    features->v11.pNext = &features->v12;
    if (dp_vulkan_has(facts, VK_NV_COOPERATIVE_MATRIX_EXTENSION_NAME))
        features->v12.pNext = &features->matrices;
    if (facts->properties.apiVersion >= VK_API_VERSION_1_3) {
        features->v13.pNext = features->v12.pNext;
        features->v12.pNext = &features->v13;
    }
}

static void choose_features(struct dp_vulkan_compute *vk, struct features *chosen)
{
    struct features offered;
    chain_features(&vk->facts, &offered);
    chain_features(&vk->facts, chosen);
    if (offered.v10.pNext)
        vk->vkGetPhysicalDeviceFeatures2(vk->facts.device, &offered.v10);
    else
        vk->listing.vkGetPhysicalDeviceFeatures(vk->facts.device, &offered.v10.features);
    for (size_t i = 0; i < DP_COUNT(compute_features); i++)
        memcpy((char *)chosen + compute_features[i], (char *)&offered + compute_features[i],
               sizeof(VkBool32));
    vk->has_fp64 = chosen->v10.features.shaderFloat64;
    vk->has_matrices = chosen->matrices.cooperativeMatrix && chosen->v12.shaderFloat16 &&
                       chosen->v12.vulkanMemoryModel;
}

static devpick_status create_device(struct dp_vulkan_compute *vk, bool with_stream,
                                    struct dp_context *context)
{
    static const char *const wanted[] = {"VK_KHR_portability_subset", /* required where offered */
                                         VK_NV_COOPERATIVE_MATRIX_EXTENSION_NAME};
    if (!dp_known(vk->facts.compute_family))
        return dp_fail(DEVPICK_ERROR_FAILED, "it has no Vulkan compute queue");
    const char *extensions[DP_COUNT(wanted)];
    uint32_t extension_count = 0;
    for (size_t i = 0; i < DP_COUNT(wanted); i++)
        if (vk->facts.properties.apiVersion >= VK_API_VERSION_1_1 &&
            dp_vulkan_has(&vk->facts, wanted[i]))
            extensions[extension_count++] = wanted[i];
    struct features features;
    choose_features(vk, &features);
    VkDeviceQueueCreateInfo queue = {.sType = VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO,
                                     .queueFamilyIndex = (uint32_t)vk->facts.compute_family,
                                     .queueCount = 1,
                                     .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo request = {.sType = VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO,
                                  .pNext = features.v10.pNext,
                                  .queueCreateInfoCount = 1,
                                  .pQueueCreateInfos = &queue,
                                  .enabledExtensionCount = extension_count,
                                  .ppEnabledExtensionNames = extensions,
                                  .pEnabledFeatures = &features.v10.features};
    VkDevice device;
    VkResult result = vk->vkCreateDevice(vk->facts.device, &request, NULL, &device);
    if (result != VK_SUCCESS)
        return dp_vulkan_check("vkCreateDevice", result);
    VkQueue stream = NULL;
    if (with_stream)
        vk->vkGetDeviceQueue(device, queue.queueFamilyIndex, 0, &stream);
    *context = (struct dp_context){.instance = vk->listing.instance,
                                   .device = vk->facts.device,
                                   .context = device,
                                   .stream = stream,
                                   .queue_family = queue.queueFamilyIndex,
                                   .state = vk};
    return DEVPICK_OK;
}

devpick_status dp_vulkan_open(const struct dp_target *target, bool with_stream,
                              struct dp_context *context)
{
#define SYMBOL(name) {#name, offsetof(struct dp_vulkan_compute, name), DP_REQUIRED},
    static const struct dp_symbol symbols[] = {DP_VULKAN_COMPUTE_FUNCTIONS(SYMBOL)};
    struct dp_vulkan_compute *vk = calloc(1, sizeof *vk);
    if (!vk)
        return dp_fail_memory();
    devpick_status status = dp_library_load(DP_VULKAN_LIBRARY, symbols, DP_COUNT(symbols), vk);
    if (status == DEVPICK_OK)
        status = dp_vulkan_start(&vk->listing);
    if (status != DEVPICK_OK) {
        free(vk);
        return status;
    }
    *context = (struct dp_context){.state = vk};
    status = dp_vulkan_find(&vk->listing, target, &vk->facts);
    if (status == DEVPICK_OK)
        status = create_device(vk, with_stream, context);
    if (status != DEVPICK_OK)
        dp_vulkan_close(context);
    return status;
}

void dp_vulkan_close(struct dp_context *context)
{
    struct dp_vulkan_compute *vk = context->state;
    if (context->context) {
        vk->vkDeviceWaitIdle(context->context);
        vk->vkDestroyDevice(context->context, NULL);
    }
    dp_vulkan_free_facts(&vk->facts);
    dp_vulkan_stop(&vk->listing);
    free(vk);
    *context = (struct dp_context){0};
}
