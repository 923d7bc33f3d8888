/* What the files of NVML's double share. */
#ifndef DOUBLES_NVML_DOUBLE_H
#define DOUBLES_NVML_DOUBLE_H

#include "machine.h"

/* Also declares the older versions of a function, which the library still exports. */
#define NVML_NO_UNVERSIONED_FUNC_DEFS
#include <nvml.h>

#pragma GCC visibility push(hidden)

/* A handle is the description of its GPU or slice. */
static inline json_t *described(nvmlDevice_t handle)
{
    return (json_t *)handle;
}

static inline bool is_slice(nvmlDevice_t handle)
{
    return device_gpu(described(handle)) != described(handle);
}

/* A query starts with one of these. Each logs the call, acts out its faults, and checks that NVML
 * is initialised and that the description has the key. Only enter_device accepts a MIG slice. */
nvmlReturn_t enter_device(const char *function, nvmlDevice_t handle, const char *key);
nvmlReturn_t enter_gpu(const char *function, nvmlDevice_t handle, const char *key);

nvmlReturn_t write_text(const char *text, char *buffer, unsigned size);

#pragma GCC visibility pop

#endif
