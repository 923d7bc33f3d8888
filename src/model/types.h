/* How ggml stores the elements of a tensor. */
#ifndef DP_MODEL_TYPES_H
#define DP_MODEL_TYPES_H

#include <stdint.h>

struct dp_tensor_type {
    const char *name;
    unsigned block_elements;
    unsigned block_bytes;
};

/* NULL for a number that is withdrawn or not yet given out. */
const struct dp_tensor_type *dp_tensor_type(uint64_t id);

#endif
