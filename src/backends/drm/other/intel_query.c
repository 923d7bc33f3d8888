#include "backends/backend.h"

/* Only Linux has these drivers to ask. */
const struct dp_backend dp_backend_intel = {.name = "intel", .api = DP_API_OTHER};
