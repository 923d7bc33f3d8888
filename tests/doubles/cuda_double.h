/* What the files of the CUDA driver's double share. */
#ifndef DOUBLES_CUDA_DOUBLE_H
#define DOUBLES_CUDA_DOUBLE_H

#include "machine.h"

#include <cuda.h>

#pragma GCC visibility push(hidden)

enum { MAX_CUDA_DEVICES = 256 };

/* GPUs or MIG slices, by ordinal. */
struct device_list {
    json_t *at[MAX_CUDA_DEVICES];
    int count;
};

/* Applies CUDA_DEVICE_ORDER and CUDA_VISIBLE_DEVICES to the machine. */
void list_visible_devices(struct device_list *visible);

/* An exported function starts with one of these. Each logs the call, acts out its faults and
 * checks what the function needs: cuInit, a valid ordinal, or a current context. */
CUresult enter_driver(const char *function);
CUresult enter_device(const char *function, CUdevice ordinal, json_t **device);
CUresult enter_context(const char *function, CUcontext *context);

#pragma GCC visibility pop

#endif
