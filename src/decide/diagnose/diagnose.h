/* Why a GPU is missing, unusable or slow. */
#ifndef DP_DECIDE_DIAGNOSE_DIAGNOSE_H
#define DP_DECIDE_DIAGNOSE_DIAGNOSE_H

#include "snapshot/snapshot.h"

/* The report that devpick_diagnosis_value() describes. */
json_t *dp_diagnose(const struct dp_snapshot *snapshot);

#endif
