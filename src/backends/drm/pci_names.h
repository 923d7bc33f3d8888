#ifndef DP_BACKENDS_DRM_PCI_NAMES_H
#define DP_BACKENDS_DRM_PCI_NAMES_H

#include "snapshot/json.h"

/* Sets a device's `name` from its `pci_id`, by this system's copy of the PCI ID list. */
void dp_pci_put_name(json_t *device);
/* The same by libdrm's list, which tells AMD's models apart by revision, if it has the model. */
void dp_amd_put_name(json_t *device, int64_t revision);

#endif
