#include "faults.h"

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#define MAKES(type, name, parameters, ...)                                                         \
    type name parameters                                                                           \
    {                                                                                              \
        type made = (*result = fault(#name)) ? NULL : REAL(name)(__VA_ARGS__, result);             \
        add(tally, "alive", made != NULL);                                                         \
        return made;                                                                               \
    }

/* It is gone even if the call is to fail, since its owner can do no more. */
#define ENDS(name, parameters, ...)                                                                \
    cl_int name parameters                                                                         \
    {                                                                                              \
        cl_int result = REAL(name)(__VA_ARGS__);                                                   \
        cl_int code = fault(#name);                                                                \
        add(tally, "alive", -(result == CL_SUCCESS));                                              \
        return code ? code : result;                                                               \
    }

cl_int clGetDeviceInfo(cl_device_id device, cl_device_info what, size_t room, void *value,
                       size_t *written)
{
    cl_int result = fault(__func__);
    if (result == CL_SUCCESS)
        result = REAL(clGetDeviceInfo)(device, what, room, value, written);
    if (result == CL_SUCCESS && what == CL_DEVICE_MAX_MEM_ALLOC_SIZE)
        *(cl_ulong *)value = LARGEST_BUFFER;
    if (result == CL_SUCCESS && what == CL_DEVICE_NATIVE_VECTOR_WIDTH_DOUBLE)
        *(cl_uint *)value = 1; /* as on GPUs */
    return result;
}

#define ANSWER size_t room, void *value, size_t *written
#define EVENTS cl_uint count, const cl_event *after, cl_event *event

FALLIBLE(cl_int, clGetPlatformIDs, (cl_uint room, cl_platform_id *ids, cl_uint *count), room, ids,
         count)
FALLIBLE(cl_int, clGetPlatformInfo, (cl_platform_id id, cl_platform_info what, ANSWER), id, what,
         room, value, written)
FALLIBLE(cl_int, clGetDeviceIDs,
         (cl_platform_id id, cl_device_type type, cl_uint room, cl_device_id *ids, cl_uint *count),
         id, type, room, ids, count)
FALLIBLE(cl_int, clFinish, (cl_command_queue queue), queue)
FALLIBLE(cl_int, clBuildProgram,
         (cl_program program, cl_uint count, const cl_device_id *ids, const char *options,
          void (*notify)(cl_program, void *), void *data),
         program, count, ids, options, notify, data)
FALLIBLE(cl_int, clGetProgramBuildInfo,
         (cl_program program, cl_device_id id, cl_program_build_info what, ANSWER), program, id,
         what, room, value, written)
FALLIBLE(cl_int, clGetKernelWorkGroupInfo,
         (cl_kernel kernel, cl_device_id id, cl_kernel_work_group_info what, ANSWER), kernel, id,
         what, room, value, written)
FALLIBLE(cl_int, clSetKernelArg, (cl_kernel kernel, cl_uint index, size_t size, const void *value),
         kernel, index, size, value)
FALLIBLE(cl_int, clEnqueueNDRangeKernel,
         (cl_command_queue queue, cl_kernel kernel, cl_uint dimensions, const size_t *offset,
          const size_t *items, const size_t *group, EVENTS),
         queue, kernel, dimensions, offset, items, group, count, after, event)
FALLIBLE(cl_int, clEnqueueReadBuffer,
         (cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
          void *host, EVENTS),
         queue, buffer, blocks, offset, size, host, count, after, event)
FALLIBLE(cl_int, clEnqueueWriteBuffer,
         (cl_command_queue queue, cl_mem buffer, cl_bool blocks, size_t offset, size_t size,
          const void *host, EVENTS),
         queue, buffer, blocks, offset, size, host, count, after, event)

MAKES(cl_context, clCreateContext,
      (const cl_context_properties *properties, cl_uint count, const cl_device_id *ids,
       void (*notify)(const char *, const void *, size_t, void *), void *data, cl_int *result),
      properties, count, ids, notify, data)
MAKES(cl_command_queue, clCreateCommandQueue,
      (cl_context context, cl_device_id id, cl_command_queue_properties flags, cl_int *result),
      context, id, flags)
MAKES(cl_program, clCreateProgramWithSource,
      (cl_context context, cl_uint count, const char **texts, const size_t *lengths,
       cl_int *result),
      context, count, texts, lengths)
MAKES(cl_kernel, clCreateKernel, (cl_program program, const char *name, cl_int *result), program,
      name)
MAKES(cl_mem, clCreateBuffer,
      (cl_context context, cl_mem_flags flags, size_t size, void *host, cl_int *result), context,
      flags, size, host)
MAKES(void *, clEnqueueMapBuffer,
      (cl_command_queue queue, cl_mem buffer, cl_bool blocks, cl_map_flags flags, size_t offset,
       size_t size, EVENTS, cl_int *result),
      queue, buffer, blocks, flags, offset, size, count, after, event)

ENDS(clReleaseContext, (cl_context context), context)
ENDS(clReleaseCommandQueue, (cl_command_queue queue), queue)
ENDS(clReleaseProgram, (cl_program program), program)
ENDS(clReleaseKernel, (cl_kernel kernel), kernel)
ENDS(clReleaseMemObject, (cl_mem buffer), buffer)
ENDS(clEnqueueUnmapMemObject, (cl_command_queue queue, cl_mem buffer, void *host, EVENTS), queue,
     buffer, host, count, after, event)
