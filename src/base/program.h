/* Running another's program to its end, with its standard streams in files. */
#ifndef DP_BASE_PROGRAM_H
#define DP_BASE_PROGRAM_H

#include "base/error.h"

struct dp_program {
    const char *const *argv;  /* argv[0] is looked up on PATH */
    const char *const *unset; /* variables that it must not inherit; NULL ends both */
    const char *input;
    const char *output;
    const char *errors;
};

/* Fails only if the program could not be run. */
devpick_status dp_program_run(const struct dp_program *program, bool *succeeded);

#endif
