#include "faults.h"

#include <vulkan/vulkan_core.h>

#define ALLOCATOR const VkAllocationCallbacks *allocator

/* What a failed call leaves in a handle is undefined, so here it is a wild one. */
#define MAKES(name, parameters, ...)                                                               \
    VkResult name parameters                                                                       \
    {                                                                                              \
        VkResult result = fault(#name);                                                            \
        if (result)                                                                                \
            memset((void *)made, 0x5a, sizeof(void *));                                            \
        else                                                                                       \
            result = REAL(name)(__VA_ARGS__, allocator, made);                                     \
        add(tally, "alive", result == VK_SUCCESS);                                                 \
        return result;                                                                             \
    }

#define ENDS(name, parameters, ...)                                                                \
    void name parameters                                                                           \
    {                                                                                              \
        add(tally, "alive", -(object != NULL));                                                    \
        REAL(name)(__VA_ARGS__, allocator);                                                        \
    }

#define OBJECT(type, request_type, make, end)                                                      \
    MAKES(make, (VkDevice device, const request_type *request, ALLOCATOR, __typeof__(type) *made), \
          device, request)                                                                         \
    ENDS(end, (VkDevice device, type object, ALLOCATOR), device, object)
#define CREATED(kind) OBJECT(Vk##kind, Vk##kind##CreateInfo, vkCreate##kind, vkDestroy##kind)

#define CANNOT_FAIL(name, parameters, ...)                                                         \
    void name parameters                                                                           \
    {                                                                                              \
        REAL(name)(__VA_ARGS__);                                                                   \
    }

void vkGetPhysicalDeviceProperties(VkPhysicalDevice gpu, VkPhysicalDeviceProperties *answer)
{
    REAL(vkGetPhysicalDeviceProperties)(gpu, answer);
    answer->limits.maxStorageBufferRange = LARGEST_BUFFER;
}

PFN_vkVoidFunction vkGetInstanceProcAddr(VkInstance instance, const char *name)
{
    return REAL(vkGetInstanceProcAddr)(instance, name);
}

/* Unlike the others, this one must leave null handles. */
VkResult vkCreateComputePipelines(VkDevice device, VkPipelineCache cache, uint32_t count,
                                  const VkComputePipelineCreateInfo *requests, ALLOCATOR,
                                  VkPipeline *made)
{
    memset((void *)made, 0, count * sizeof(VkPipeline));
    VkResult result = fault(__func__);
    if (result == VK_SUCCESS)
        result = REAL(vkCreateComputePipelines)(device, cache, count, requests, allocator, made);
    add(tally, "alive", result == VK_SUCCESS ? (int)count : 0);
    return result;
}

MAKES(vkCreateInstance, (const VkInstanceCreateInfo *request, ALLOCATOR, VkInstance *made), request)
ENDS(vkDestroyInstance, (VkInstance object, ALLOCATOR), object)
MAKES(vkCreateDevice,
      (VkPhysicalDevice gpu, const VkDeviceCreateInfo *request, ALLOCATOR, VkDevice *made), gpu,
      request)
ENDS(vkDestroyDevice, (VkDevice object, ALLOCATOR), object)
ENDS(vkDestroyPipeline, (VkDevice device, VkPipeline object, ALLOCATOR), device, object)
OBJECT(VkDeviceMemory, VkMemoryAllocateInfo, vkAllocateMemory, vkFreeMemory)
CREATED(Buffer)
CREATED(CommandPool)
CREATED(DescriptorPool)
CREATED(DescriptorSetLayout)
CREATED(Fence)
CREATED(PipelineLayout)
CREATED(ShaderModule)

FALLIBLE(VkResult, vkEnumeratePhysicalDevices,
         (VkInstance instance, uint32_t *count, VkPhysicalDevice *gpus), instance, count, gpus)
FALLIBLE(VkResult, vkEnumerateDeviceExtensionProperties,
         (VkPhysicalDevice gpu, const char *layer, uint32_t *count, VkExtensionProperties *answer),
         gpu, layer, count, answer)
FALLIBLE(VkResult, vkDeviceWaitIdle, (VkDevice device), device)
FALLIBLE(VkResult, vkQueueSubmit,
         (VkQueue queue, uint32_t count, const VkSubmitInfo *batches, VkFence fence), queue, count,
         batches, fence)
FALLIBLE(VkResult, vkResetFences, (VkDevice device, uint32_t count, const VkFence *fences), device,
         count, fences)
FALLIBLE(VkResult, vkBindBufferMemory,
         (VkDevice device, VkBuffer buffer, VkDeviceMemory memory, VkDeviceSize offset), device,
         buffer, memory, offset)
FALLIBLE(VkResult, vkMapMemory,
         (VkDevice device, VkDeviceMemory memory, VkDeviceSize offset, VkDeviceSize size,
          VkMemoryMapFlags flags, void **host),
         device, memory, offset, size, flags, host)
FALLIBLE(VkResult, vkAllocateDescriptorSets,
         (VkDevice device, const VkDescriptorSetAllocateInfo *request, VkDescriptorSet *sets),
         device, request, sets)
FALLIBLE(VkResult, vkAllocateCommandBuffers,
         (VkDevice device, const VkCommandBufferAllocateInfo *request, VkCommandBuffer *commands),
         device, request, commands)
FALLIBLE(VkResult, vkBeginCommandBuffer,
         (VkCommandBuffer commands, const VkCommandBufferBeginInfo *request), commands, request)
FALLIBLE(VkResult, vkEndCommandBuffer, (VkCommandBuffer commands), commands)

/* It waits even if it is to fail, as the work of a lost device has ended too. */
VkResult vkWaitForFences(VkDevice device, uint32_t count, const VkFence *fences, VkBool32 all,
                         uint64_t timeout)
{
    VkResult result = REAL(vkWaitForFences)(device, count, fences, all, timeout);
    VkResult code = fault(__func__);
    return code ? code : result;
}

#define OF_GPU(name, type)                                                                         \
    CANNOT_FAIL(name, (VkPhysicalDevice gpu, __typeof__(type) *answer), gpu, answer)
OF_GPU(vkGetPhysicalDeviceProperties2, VkPhysicalDeviceProperties2)
OF_GPU(vkGetPhysicalDeviceFeatures, VkPhysicalDeviceFeatures)
OF_GPU(vkGetPhysicalDeviceFeatures2, VkPhysicalDeviceFeatures2)
OF_GPU(vkGetPhysicalDeviceMemoryProperties, VkPhysicalDeviceMemoryProperties)
OF_GPU(vkGetPhysicalDeviceMemoryProperties2, VkPhysicalDeviceMemoryProperties2)
CANNOT_FAIL(vkGetPhysicalDeviceQueueFamilyProperties,
            (VkPhysicalDevice gpu, uint32_t *count, VkQueueFamilyProperties *answer), gpu, count,
            answer)
CANNOT_FAIL(vkGetDeviceQueue, (VkDevice device, uint32_t family, uint32_t index, VkQueue *queue),
            device, family, index, queue)
CANNOT_FAIL(vkGetBufferMemoryRequirements,
            (VkDevice device, VkBuffer buffer, VkMemoryRequirements *answer), device, buffer,
            answer)
CANNOT_FAIL(vkUpdateDescriptorSets,
            (VkDevice device, uint32_t write_count, const VkWriteDescriptorSet *writes,
             uint32_t copy_count, const VkCopyDescriptorSet *copies),
            device, write_count, writes, copy_count, copies)
CANNOT_FAIL(vkCmdPipelineBarrier,
            (VkCommandBuffer commands, VkPipelineStageFlags before, VkPipelineStageFlags after,
             VkDependencyFlags flags, uint32_t count, const VkMemoryBarrier *barriers,
             uint32_t buffer_count, const VkBufferMemoryBarrier *buffers, uint32_t image_count,
             const VkImageMemoryBarrier *images),
            commands, before, after, flags, count, barriers, buffer_count, buffers, image_count,
            images)
CANNOT_FAIL(vkCmdBindPipeline,
            (VkCommandBuffer commands, VkPipelineBindPoint point, VkPipeline pipeline), commands,
            point, pipeline)
CANNOT_FAIL(vkCmdBindDescriptorSets,
            (VkCommandBuffer commands, VkPipelineBindPoint point, VkPipelineLayout layout,
             uint32_t first, uint32_t count, const VkDescriptorSet *sets, uint32_t offset_count,
             const uint32_t *offsets),
            commands, point, layout, first, count, sets, offset_count, offsets)
CANNOT_FAIL(vkCmdPushConstants,
            (VkCommandBuffer commands, VkPipelineLayout layout, VkShaderStageFlags stages,
             uint32_t offset, uint32_t size, const void *values),
            commands, layout, stages, offset, size, values)
CANNOT_FAIL(vkCmdDispatch, (VkCommandBuffer commands, uint32_t x, uint32_t y, uint32_t z), commands,
            x, y, z)
CANNOT_FAIL(vkCmdCopyBuffer,
            (VkCommandBuffer commands, VkBuffer from, VkBuffer to, uint32_t count,
             const VkBufferCopy *regions),
            commands, from, to, count, regions)
