/* Squares some numbers on the best Vulkan device, which devpick opens with its compute features on.
 * The shader, vulkan.comp, uses one of them: Vulkan 1.2's buffer addresses. */
#include <devpick.h>
#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

#include "square_spirv.h"

enum { COUNT = 64 };

static void check(VkResult result)
{
    if (result != VK_SUCCESS) {
        fprintf(stderr, "Vulkan returned %d\n", result);
        exit(1);
    }
}

static void *handle(devpick_handle which)
{
    void *native;
    if (devpick_get_handle(NULL, which, &native)) {
        fprintf(stderr, "%s\n", devpick_error());
        exit(1);
    }
    return native;
}

/* Makes a buffer that both the host and the device can reach. */
static int *create_numbers(VkDevice device, VkBuffer *buffer, VkDeviceMemory *memory)
{
    VkBufferCreateInfo request = {.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO,
                                  .size = COUNT * sizeof(int),
                                  .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                                           VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT};
    check(vkCreateBuffer(device, &request, NULL, buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device, *buffer, &needs);
    VkPhysicalDeviceMemoryProperties offered;
    vkGetPhysicalDeviceMemoryProperties(handle(DEVPICK_VULKAN_PHYSICAL_DEVICE), &offered);
    uint32_t type = 0;
    while (!(needs.memoryTypeBits >> type & 1) ||
           !(offered.memoryTypes[type].propertyFlags & VK_MEMORY_PROPERTY_HOST_COHERENT_BIT))
        type++;
    VkMemoryAllocateFlagsInfo flags = {.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                       .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    VkMemoryAllocateInfo allocation = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, needs.size,
                                       type};
    check(vkAllocateMemory(device, &allocation, NULL, memory));
    check(vkBindBufferMemory(device, *buffer, *memory, 0));
    void *numbers;
    check(vkMapMemory(device, *memory, 0, VK_WHOLE_SIZE, 0, &numbers));
    return numbers;
}

static VkPipeline create_pipeline(VkDevice device, VkPipelineLayout *layout)
{
    VkPushConstantRange arguments = {VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof(VkDeviceAddress)};
    VkPipelineLayoutCreateInfo signature = {.sType = VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO,
                                            .pushConstantRangeCount = 1,
                                            .pPushConstantRanges = &arguments};
    check(vkCreatePipelineLayout(device, &signature, NULL, layout));
    VkComputePipelineCreateInfo request = {.sType = VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO,
                                           .stage.sType =
                                               VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO,
                                           .stage.stage = VK_SHADER_STAGE_COMPUTE_BIT,
                                           .stage.pName = "main",
                                           .layout = *layout};
    VkShaderModuleCreateInfo code = {.sType = VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO,
                                     .codeSize = sizeof square_spirv,
                                     .pCode = square_spirv};
    check(vkCreateShaderModule(device, &code, NULL, &request.stage.module));
    VkPipeline pipeline;
    check(vkCreateComputePipelines(device, VK_NULL_HANDLE, 1, &request, NULL, &pipeline));
    vkDestroyShaderModule(device, request.stage.module, NULL);
    return pipeline;
}

static void run(VkDevice device, VkPipeline pipeline, VkPipelineLayout layout, VkBuffer buffer)
{
    VkCommandPoolCreateInfo pool = {.sType = VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO};
    pool.queueFamilyIndex = (uint32_t)(uintptr_t)handle(DEVPICK_VULKAN_QUEUE_FAMILY);
    VkCommandBufferAllocateInfo one = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO,
                                       .commandBufferCount = 1};
    check(vkCreateCommandPool(device, &pool, NULL, &one.commandPool));
    VkCommandBuffer commands;
    check(vkAllocateCommandBuffers(device, &one, &commands));

    VkBufferDeviceAddressInfo of = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, NULL, buffer};
    VkDeviceAddress address = vkGetBufferDeviceAddress(device, &of);
    VkCommandBufferBeginInfo begin = {.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO};
    VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT,
                               VK_ACCESS_HOST_READ_BIT};
    check(vkBeginCommandBuffer(commands, &begin));
    vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdPushConstants(commands, layout, VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof address, &address);
    vkCmdDispatch(commands, 1, 1, 1);
    vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT, VK_PIPELINE_STAGE_HOST_BIT,
                         0, 1, &to_host, 0, NULL, 0, NULL);
    check(vkEndCommandBuffer(commands));

    VkSubmitInfo batch = {.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                          .commandBufferCount = 1,
                          .pCommandBuffers = &commands};
    check(vkQueueSubmit(handle(DEVPICK_VULKAN_QUEUE), 1, &batch, VK_NULL_HANDLE));
    check(vkQueueWaitIdle(handle(DEVPICK_VULKAN_QUEUE)));
    vkDestroyCommandPool(device, one.commandPool, NULL);
}

int main(void)
{
    const devpick_info *info;
    if (devpick_init(&(devpick_runtime_options){.select.spec = "vulkan"}) ||
        devpick_get_info(NULL, &info)) {
        fprintf(stderr, "%s\n", devpick_error());
        return 1;
    }
    VkDevice device = handle(DEVPICK_VULKAN_DEVICE);
    VkBuffer buffer;
    VkDeviceMemory memory;
    int *numbers = create_numbers(device, &buffer, &memory);
    for (int i = 0; i < COUNT; i++)
        numbers[i] = i;
    VkPipelineLayout layout;
    VkPipeline pipeline = create_pipeline(device, &layout);
    run(device, pipeline, layout, buffer);
    printf("%s\n%d squared is %d\n", info->summary, COUNT - 1, numbers[COUNT - 1]);

    vkDestroyPipeline(device, pipeline, NULL);
    vkDestroyPipelineLayout(device, layout, NULL);
    vkDestroyBuffer(device, buffer, NULL);
    vkFreeMemory(device, memory, NULL);
    devpick_shutdown();
    return 0;
}
