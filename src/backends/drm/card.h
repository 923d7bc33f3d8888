/* What the files of this folder share. None reads a file that would wake a sleeping card. */
#ifndef DP_BACKENDS_DRM_CARD_H
#define DP_BACKENDS_DRM_CARD_H

#include "backends/sighting.h"
#include "base/attribute.h"

enum { DP_PCI_AMD = 0x1002, DP_PCI_INTEL = 0x8086, DP_PCI_NVIDIA = 0x10de };

struct dp_card {
    const char *root;
    const char *folder; /* its PCI function's, in sysfs */
    bool awake;
    json_t *sighting;
};

/* Adds a GPU's sighting with what its address and ids say. */
json_t *dp_card_add(json_t *report, int64_t address, int64_t vendor, int64_t product);
/* The first entry of a card's subfolder that starts with `prefix`, as a path; "" if none does. */
struct dp_path dp_card_entry(const char *folder, const char *subfolder, const char *prefix);
/* The render node of this machine's card at a PCI address; "" if it has none. */
struct dp_path dp_card_render_node(const char *address);
bool dp_driver_passes_through(const char *kernel_driver);

/* Adds what amdgpu keeps in memory: the name, and the sizes and use of the pools. */
void dp_amdgpu_describe(const struct dp_card *card);
/* These wait on the card, so they are for conditions.c. */
void dp_amdgpu_put_conditions(const struct dp_card *card);
void dp_intel_put_conditions(const struct dp_card *card);
void dp_card_put_link(const struct dp_card *card);
/* Such as "SPX", for a card that is whole; "" if it cannot be divided. It waits while the mode is
 * being switched. */
struct dp_path dp_amdgpu_partition_mode(const char *folder);
/* Adds what KFD knows to the cards in a report, and adds their partitions. */
void dp_amd_add_nodes(const char *root, json_t *report);

void dp_card_explain(json_t *device, const struct dp_findings *findings);
/* Sets `reason`, and returns true, if this process cannot open a device node. It does not try,
 * which might wake the card or wait for it. */
bool dp_node_refuses(const char *node, json_t *owner);

#endif
