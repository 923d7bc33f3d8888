/* OpenCL, through the system's ICD loader, or on Android the vendor's own library. */
#ifndef DP_BACKENDS_OPENCL_LOADER_H
#define DP_BACKENDS_OPENCL_LOADER_H

#include "backends/backend.h"

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>

#define DP_OPENCL_FUNCTIONS(F)                                                                     \
    F(clGetPlatformIDs)                                                                            \
    F(clGetPlatformInfo)                                                                           \
    F(clGetDeviceIDs)                                                                              \
    F(clGetDeviceInfo)

struct dp_opencl {
#define DP_MEMBER(name) __typeof__(name) *(name);
    DP_OPENCL_FUNCTIONS(DP_MEMBER)
#undef DP_MEMBER
    const char *library; /* the one that these came from */
};

struct dp_opencl_device {
    cl_platform_id platform;
    cl_device_id id;
    unsigned platform_index;
    unsigned index;
};

devpick_status dp_opencl_load(struct dp_opencl *cl);
devpick_status dp_opencl_check(const char *call, cl_int result);

/* Visits every device. A platform that fails is skipped; its error goes to `notes`, if given. */
typedef void dp_opencl_visitor(const struct dp_opencl *cl, const struct dp_opencl_device *device,
                               void *context);
devpick_status dp_opencl_each(const struct dp_opencl *cl, dp_opencl_visitor *visit, void *context,
                              json_t *notes);
devpick_status dp_opencl_find(const struct dp_opencl *cl, const struct dp_target *target,
                              struct dp_opencl_device *device);

/* An integer property of up to 8 bytes, or DP_UNKNOWN. */
int64_t dp_opencl_number(const struct dp_opencl *cl, cl_device_id device, cl_device_info property);
/* For free(); NULL if the driver does not say. */
char *dp_opencl_text(const struct dp_opencl *cl, cl_device_id device, cl_device_info property);
bool dp_opencl_has(const char *extensions, const char *name);

/* Sets the name, vendor, UUID and PCI address of a sighting, and returns its new route. */
json_t *dp_opencl_identify(const struct dp_opencl *cl, const struct dp_opencl_device *device,
                           json_t *sighting);
void dp_opencl_put_properties(const struct dp_opencl *cl, const struct dp_opencl_device *device,
                              json_t *route);

#endif
