/* What ROCm's variables do to KFD's nodes, worked out without loading ROCm. */
#ifndef DP_BACKENDS_DRM_ROCM_H
#define DP_BACKENDS_DRM_ROCM_H

#include "backends/drm/kfd.h"
#include "snapshot/snapshot.h"

/* Nodes by their place in a struct dp_kfd, in the order that a layer of ROCm gives them. */
struct dp_rocm_layer {
    uint16_t nodes[DP_MAX_DEVICES];
    size_t count;
};

/* Each layer numbers what the one before it left. */
struct dp_rocm_view {
    struct dp_rocm_layer accessible;
    struct dp_rocm_layer runtime; /* after ROCR_VISIBLE_DEVICES */
    struct dp_rocm_layer hip;     /* after HIP_VISIBLE_DEVICES, else CUDA_VISIBLE_DEVICES */
};

void dp_rocm_view(const struct dp_kfd *kfd, struct dp_rocm_view *view);
/* The NAME=VALUE that hides a node, or "". */
struct dp_path dp_rocm_hider(const struct dp_rocm_view *view, size_t node);
/* The NAME=VALUE of the outermost mask that is set, or "". */
struct dp_path dp_rocm_mask(void);
/* The target that HSA_OVERRIDE_GFX_VERSION gives a node, or DP_UNKNOWN. */
int64_t dp_rocm_override(const struct dp_kfd_node *node);

#endif
