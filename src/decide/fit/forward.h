/* A model's forward pass over its largest batch, as llama.cpp lays it out. */
#ifndef DP_DECIDE_FIT_FORWARD_H
#define DP_DECIDE_FIT_FORWARD_H

#include "decide/fit/graph.h"
#include "decide/fit/layout.h"
#include "decide/fit/settings.h"

void dp_fit_forward(struct dp_graph *graph, const struct dp_fit_model *model,
                    const struct dp_fit_settings *settings, const struct dp_fit_layout *layout);

#endif
