/* The Vulkan objects that it takes to run the measuring kernels. */
#ifndef DP_BACKENDS_VULKAN_RIG_H
#define DP_BACKENDS_VULKAN_RIG_H

#include "backends/portable.h"
#include "backends/vulkan/compute.h"

/* The first two are the kernels' bindings. */
enum dp_rig_buffer { DP_RIG_DATA, DP_RIG_RESULTS, DP_RIG_PINNED, DP_RIG_BUFFERS };

struct dp_vulkan_rig {
    struct dp_engine engine; /* first, since it is handed back */
    const struct dp_vulkan_compute *vk;
    VkDevice device;
    VkQueue queue;
    VkBuffer buffers[DP_RIG_BUFFERS];
    VkDeviceMemory memories[DP_RIG_BUFFERS];
    VkDescriptorSetLayout set_layout;
    VkDescriptorPool set_pool;
    VkDescriptorSet set;
    VkPipelineLayout layout;
    VkPipeline pipelines[DP_KERNEL_COUNT];
    VkCommandPool command_pool;
    VkCommandBuffer commands;
    VkFence fence;
};

/* Makes what `engine` asks for. Destroy the rig even if this fails. */
devpick_status dp_vulkan_rig_create(struct dp_vulkan_rig *rig);
void dp_vulkan_rig_destroy(struct dp_vulkan_rig *rig);

/* Calls a function of the rig's table, and names it if it fails. */
#define DP_RIG_CALL(rig, function, ...) dp_vulkan_check(#function, (rig)->vk->function(__VA_ARGS__))

#endif
