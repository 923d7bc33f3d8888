/* The one gate into a catalog: only what is listed here as safe to publish passes. */
#ifndef DP_CATALOG_FACTS_H
#define DP_CATALOG_FACTS_H

#include "snapshot/json.h"

/* A new entry for a device and one of its `apis`, both in the snapshot's form. NULL if the device
 * has no name but its identity. */
json_t *dp_entry_make(const json_t *device, const json_t *route);
/* The same without its `properties`. */
json_t *dp_entry_make_head(const json_t *device, const json_t *route);

#endif
