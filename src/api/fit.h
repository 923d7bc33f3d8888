#ifndef DP_API_FIT_H
#define DP_API_FIT_H

#include "decide/fit/model.h"
#include "devpick.h"

struct devpick_model {
    struct dp_fit_model data;
    json_t *description; /* a plan's "model" */
};

#endif
