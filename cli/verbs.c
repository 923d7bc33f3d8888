#include "verb.h"

extern const struct verb verb_overview, verb_list, verb_select, verb_run, verb_measure,
    verb_dispatch, verb_fit, verb_doctor, verb_catalog;

const struct verb *const verbs[] = {
    &verb_overview, &verb_list, &verb_select, &verb_run,     &verb_measure,
    &verb_dispatch, &verb_fit,  &verb_doctor, &verb_catalog, NULL};
