#include "backends/vulkan/rig.h"

#include "dp_spirv_empty.h"
#include "dp_spirv_fill.h"
#include "dp_spirv_fp32.h"
#include "dp_spirv_fp64.h"
#include "dp_spirv_matrix.h"
#include "dp_spirv_sum.h"

enum {
    BINDINGS = 2,
    LOCAL = VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT,
    MAPPED = VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT,
    CACHED = VK_MEMORY_PROPERTY_HOST_CACHED_BIT,
};

/* A call that fails may leave anything in its handle, which must not be destroyed later. */
#define CREATE(rig, function, request, handle)                                                     \
    (DP_RIG_CALL(rig, function, (rig)->device, request, NULL, &(handle)) == DEVPICK_OK             \
         ? DEVPICK_OK                                                                              \
         : ((handle) = VK_NULL_HANDLE, DEVPICK_ERROR_FAILED))

/* Drivers list the plainest and fastest types first. */
static int64_t find_memory_type(const struct dp_vulkan_compute *vk, uint32_t allowed,
                                VkMemoryPropertyFlags flags)
{
    VkPhysicalDeviceMemoryProperties memory;
    vk->listing.vkGetPhysicalDeviceMemoryProperties(vk->facts.device, &memory);
    for (uint32_t type = 0; type < memory.memoryTypeCount; type++)
        if ((allowed >> type & 1) && (memory.memoryTypes[type].propertyFlags & flags) == flags)
            return type;
    return DP_UNKNOWN;
}

static devpick_status create_buffer(struct dp_vulkan_rig *rig, enum dp_rig_buffer which,
                                    size_t bytes)
{
    VkBufferCreateInfo buffer = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                 .size = bytes,
                                 .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                          VK_BUFFER_USAGE_TRANSFER_SRC_BIT |
                                          VK_BUFFER_USAGE_TRANSFER_DST_BIT};
    if (CREATE(rig, vkCreateBuffer, &buffer, rig->buffers[which]))
        return DEVPICK_ERROR_FAILED;
    VkMemoryRequirements needs;
    rig->vk->vkGetBufferMemoryRequirements(rig->device, rig->buffers[which], &needs);
    /* The host reads uncached memory a hundred times slower, but some devices have no other. */
    bool pinned = which == DP_RIG_PINNED;
    int64_t type =
        find_memory_type(rig->vk, needs.memoryTypeBits, pinned ? MAPPED | CACHED : LOCAL);
    if (!dp_known(type) && pinned)
        type = find_memory_type(rig->vk, needs.memoryTypeBits, MAPPED);
    if (!dp_known(type))
        return dp_fail(DEVPICK_ERROR_FAILED, "the driver has no memory for a buffer");
    VkMemoryAllocateInfo memory = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO,
                                   .allocationSize = needs.size,
                                   .memoryTypeIndex = (uint32_t)type};
    if (CREATE(rig, vkAllocateMemory, &memory, rig->memories[which]))
        return DEVPICK_ERROR_FAILED;
    return DP_RIG_CALL(rig, vkBindBufferMemory, rig->device, rig->buffers[which],
                       rig->memories[which], 0);
}

static devpick_status create_buffers(struct dp_vulkan_rig *rig)
{
    void *pinned;
    if (create_buffer(rig, DP_RIG_DATA, rig->engine.data_bytes) ||
        create_buffer(rig, DP_RIG_RESULTS, DP_RESULT_BYTES) ||
        create_buffer(rig, DP_RIG_PINNED, rig->engine.pinned_bytes) ||
        DP_RIG_CALL(rig, vkMapMemory, rig->device, rig->memories[DP_RIG_PINNED], 0, VK_WHOLE_SIZE,
                    0, &pinned))
        return DEVPICK_ERROR_FAILED;
    rig->engine.pinned = pinned;
    return DEVPICK_OK;
}

static devpick_status create_layouts(struct dp_vulkan_rig *rig)
{
    VkDescriptorSetLayoutBinding bindings[BINDINGS];
    for (uint32_t i = 0; i < BINDINGS; i++)
        bindings[i] = (VkDescriptorSetLayoutBinding){i, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1,
                                                     VK_SHADER_STAGE_COMPUTE_BIT, NULL};
    VkDescriptorSetLayoutCreateInfo set = {.sType =
                                               VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO,
                                           .bindingCount = BINDINGS,
                                           .pBindings = bindings};
    VkPushConstantRange arguments = {VK_SHADER_STAGE_COMPUTE_BIT, 0,
                                     sizeof(struct dp_kernel_arguments)};
    VkPipelineLayoutCreateInfo layout = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                         .setLayoutCount = 1,
                                         .pSetLayouts = &rig->set_layout,
                                         .pushConstantRangeCount = 1,
                                         .pPushConstantRanges = &arguments};
    if (CREATE(rig, vkCreateDescriptorSetLayout, &set, rig->set_layout))
        return DEVPICK_ERROR_FAILED;
    return CREATE(rig, vkCreatePipelineLayout, &layout, rig->layout);
}

static devpick_status bind_buffers(struct dp_vulkan_rig *rig)
{
    VkDescriptorPoolSize size = {VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, BINDINGS};
    VkDescriptorPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO,
                                       .maxSets = 1,
                                       .poolSizeCount = 1,
                                       .pPoolSizes = &size};
    if (CREATE(rig, vkCreateDescriptorPool, &pool, rig->set_pool))
        return DEVPICK_ERROR_FAILED;
    VkDescriptorSetAllocateInfo set = {.sType = VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO,
                                       .descriptorPool = rig->set_pool,
                                       .descriptorSetCount = 1,
                                       .pSetLayouts = &rig->set_layout};
    if (DP_RIG_CALL(rig, vkAllocateDescriptorSets, rig->device, &set, &rig->set))
        return DEVPICK_ERROR_FAILED;
    for (uint32_t i = 0; i < BINDINGS; i++) {
        VkDescriptorBufferInfo buffer = {rig->buffers[i], 0, VK_WHOLE_SIZE};
        VkWriteDescriptorSet write = {.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                      .dstSet = rig->set,
                                      .dstBinding = i,
                                      .descriptorCount = 1,
                                      .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
                                      .pBufferInfo = &buffer};
        rig->vk->vkUpdateDescriptorSets(rig->device, 1, &write, 0, NULL);
    }
    return DEVPICK_OK;
}

static devpick_status create_pipeline(struct dp_vulkan_rig *rig, enum dp_kernel kernel,
                                      const uint32_t *code, size_t bytes)
{
    VkShaderModuleCreateInfo shader = {
        .sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = bytes, .pCode = code};
    VkShaderModule module;
    if (CREATE(rig, vkCreateShaderModule, &shader, module))
        return DEVPICK_ERROR_FAILED;
    uint32_t constants[] = {rig->engine.group_size, DP_BLOCK_BYTES / sizeof(float[4])};
    VkSpecializationMapEntry entries[] = {{0, 0, 4}, {1, 4, 4}};
    VkSpecializationInfo sizes = {DP_COUNT(entries), entries, sizeof constants, constants};
    VkComputePipelineCreateInfo pipeline = {
        .sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
        .stage = {.sType = VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                  .stage = VK_SHADER_STAGE_COMPUTE_BIT,
                  .module = module,
                  .pName = "main",
                  .pSpecializationInfo = &sizes},
        .layout = rig->layout};
    devpick_status status = DP_RIG_CALL(rig, vkCreateComputePipelines, rig->device, VK_NULL_HANDLE,
                                        1, &pipeline, NULL, &rig->pipelines[kernel]);
    rig->vk->vkDestroyShaderModule(rig->device, module, NULL);
    return status;
}

static devpick_status create_pipelines(struct dp_vulkan_rig *rig)
{
    const struct {
        const uint32_t *code;
        size_t bytes;
        bool can_run;
    } kernels[DP_KERNEL_COUNT] = {
        [DP_KERNEL_FP64] = {dp_spirv_fp64, sizeof dp_spirv_fp64, rig->vk->has_fp64},
        [DP_KERNEL_FP32] = {dp_spirv_fp32, sizeof dp_spirv_fp32, true},
        [DP_KERNEL_MATRIX] = {dp_spirv_matrix, sizeof dp_spirv_matrix,
                              rig->engine.matrix_operations > 0},
        [DP_KERNEL_FILL] = {dp_spirv_fill, sizeof dp_spirv_fill, true},
        [DP_KERNEL_SUM] = {dp_spirv_sum, sizeof dp_spirv_sum, true},
        [DP_KERNEL_EMPTY] = {dp_spirv_empty, sizeof dp_spirv_empty, true},
    };
    for (enum dp_kernel i = 0; i < DP_KERNEL_COUNT; i++)
        if (kernels[i].can_run && create_pipeline(rig, i, kernels[i].code, kernels[i].bytes))
            return DEVPICK_ERROR_FAILED;
    return DEVPICK_OK;
}

static devpick_status create_commands(struct dp_vulkan_rig *rig)
{
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO,
                                    .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT,
                                    .queueFamilyIndex = (uint32_t)rig->vk->facts.compute_family};
    if (CREATE(rig, vkCreateCommandPool, &pool, rig->command_pool))
        return DEVPICK_ERROR_FAILED;
    VkCommandBufferAllocateInfo commands = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                            .commandPool = rig->command_pool,
                                            .commandBufferCount = 1};
    if (DP_RIG_CALL(rig, vkAllocateCommandBuffers, rig->device, &commands, &rig->commands))
        return DEVPICK_ERROR_FAILED;
    VkFenceCreateInfo fence = {.sType = VK_STRUCTURE_TYPE_FENCE_CREATE_INFO};
    return CREATE(rig, vkCreateFence, &fence, rig->fence);
}

devpick_status dp_vulkan_rig_create(struct dp_vulkan_rig *rig)
{
    if (create_buffers(rig) || create_layouts(rig) || bind_buffers(rig) || create_pipelines(rig))
        return DEVPICK_ERROR_FAILED;
    return create_commands(rig);
}

void dp_vulkan_rig_destroy(struct dp_vulkan_rig *rig)
{
    const struct dp_vulkan_compute *vk = rig->vk;
    vk->vkDeviceWaitIdle(rig->device);
    vk->vkDestroyFence(rig->device, rig->fence, NULL);
    vk->vkDestroyCommandPool(rig->device, rig->command_pool, NULL);
    for (size_t i = 0; i < DP_KERNEL_COUNT; i++)
        vk->vkDestroyPipeline(rig->device, rig->pipelines[i], NULL);
    vk->vkDestroyDescriptorPool(rig->device, rig->set_pool, NULL);
    vk->vkDestroyPipelineLayout(rig->device, rig->layout, NULL);
    vk->vkDestroyDescriptorSetLayout(rig->device, rig->set_layout, NULL);
    for (size_t i = 0; i < DP_RIG_BUFFERS; i++) {
        vk->vkDestroyBuffer(rig->device, rig->buffers[i], NULL);
        vk->vkFreeMemory(rig->device, rig->memories[i], NULL);
    }
}
