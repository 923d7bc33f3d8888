/* An OpenCL layer under which PoCL describes itself as Apple's OpenCL does an M-series GPU, so that
 * there is one that runs kernels. */
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_layer.h>
#include <string.h>

static struct _cl_icd_dispatch below, layer;

static cl_int get_device_info(cl_device_id device, cl_device_info what, size_t room, void *value,
                              size_t *written)
{
    cl_int result = below.clGetDeviceInfo(device, what, room, value, written);
    if (result != CL_SUCCESS || !value)
        return result;
    if (what == CL_DEVICE_TYPE)
        *(cl_device_type *)value = CL_DEVICE_TYPE_GPU;
    if (what == CL_DEVICE_VENDOR_ID)
        *(cl_uint *)value = 0x1027f00;
    if (what == CL_DEVICE_VENDOR && room >= sizeof "Apple")
        memcpy(value, "Apple", sizeof "Apple");
    if (what == CL_DEVICE_NATIVE_VECTOR_WIDTH_FLOAT)
        *(cl_uint *)value = 1;
    if (what == CL_DEVICE_DOUBLE_FP_CONFIG)
        *(cl_device_fp_config *)value = 0;
    return result;
}

cl_int clGetLayerInfo(cl_layer_info what, size_t room, void *value, size_t *written)
{
    if (what != CL_LAYER_API_VERSION || (value && room < sizeof(cl_layer_api_version)))
        return CL_INVALID_VALUE;
    if (value)
        *(cl_layer_api_version *)value = CL_LAYER_API_VERSION_100;
    if (written)
        *written = sizeof(cl_layer_api_version);
    return CL_SUCCESS;
}

cl_int clInitLayer(cl_uint count, const struct _cl_icd_dispatch *target, cl_uint *own_count,
                   const struct _cl_icd_dispatch **own)
{
    size_t bytes = count * sizeof(void *);
    memcpy(&below, target, bytes < sizeof below ? bytes : sizeof below);
    layer.clGetDeviceInfo = get_device_info;
    *own = &layer;
    *own_count = sizeof layer / sizeof(void *);
    return CL_SUCCESS;
}
