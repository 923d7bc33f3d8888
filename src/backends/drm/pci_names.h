#ifndef DP_BACKENDS_DRM_PCI_NAMES_H
#define DP_BACKENDS_DRM_PCI_NAMES_H

#include "snapshot/json.h"

#include <stdio.h>

struct dp_pci_names {
    char id[16];
    char vendor[128]; /* "" if the list lacks it */
    char product[256];
};
/* Looks up an id such as "10de:2684" in a list in the form of pci.ids. */
void dp_pci_names_find(FILE *list, const char *id, struct dp_pci_names *names);

/* Sets a device's `name` from its `pci_id`, by this system's copy of the PCI ID list. */
void dp_pci_put_name(json_t *device);
/* The same by libdrm's list, which tells AMD's models apart by revision, if it has the model. */
void dp_amd_put_name(json_t *device, int64_t revision);

#endif
