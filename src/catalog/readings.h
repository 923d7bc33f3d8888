/* What several people's figures say together. */
#ifndef DP_CATALOG_READINGS_H
#define DP_CATALOG_READINGS_H

#include "catalog/catalog.h"

/* Gathers measured entries in an object, where a reading that came under two labels counts once. */
void dp_readings_add(json_t *readings, json_t *entry);

struct dp_range {
    size_t count;
    double low;
    double median; /* DP_UNKNOWN if no reading has the figure */
    double high;
};
struct dp_range dp_readings_range(json_t *readings, const char *figure);

/* Adds what devpick_catalog_compare() describes to the catalog's result. */
devpick_status dp_catalog_compare(devpick_catalog *catalog, const json_t *device,
                                  const json_t *route);

#endif
