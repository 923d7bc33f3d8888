/* What several people's figures say together. */
#ifndef DP_CATALOG_READINGS_H
#define DP_CATALOG_READINGS_H

#include "snapshot/json.h"

/* Gathers measured entries in an object, where a reading that came under two labels counts once. */
void dp_readings_add(json_t *readings, json_t *entry);
/* An entry's key in that object, for free(). */
char *dp_reading_key(const json_t *entry);

/* One figure of all readings, ascending. The owner frees `values`. */
struct dp_series {
    double *values;
    size_t count;
};
struct dp_series dp_series_of(json_t *readings, const char *figure);

struct dp_range {
    size_t count;
    double low;
    double median; /* DP_UNKNOWN if no reading has the figure */
    double high;
};
/* `without` is one of its values to leave out, or DP_UNKNOWN. */
struct dp_range dp_series_range(const struct dp_series *series, double without);

#endif
