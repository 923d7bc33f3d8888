/* Keeping a descriptor open for as long as this process lives, whatever it goes on to exec. */
#ifndef DP_BASE_KEEPER_H
#define DP_BASE_KEEPER_H

#include "base/error.h"

/* All but `file` may be -1. */
struct dp_kept {
    int file;
    int folder; /* not for the program to inherit, since it would lead out of a sandbox */
    int watch;  /* only to be closed, which is slow */
};

/* Lets `file` pass through exec. Since programs close descriptors that they do not know, a detached
 * process holds it too, and `folder`, until this one ends. */
devpick_status dp_keep_across_exec(struct dp_kept kept);

#endif
