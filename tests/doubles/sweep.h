/* How driver_sweep.c steers a double: each library exports one of these as `double_sweep`. */
#ifndef DOUBLES_SWEEP_H
#define DOUBLES_SWEEP_H

struct sweep {
    _Atomic long calls_left; /* the call that brings it to 0 fails */
    const char *failed;      /* that call's function */
    _Atomic long held;       /* what the caller has yet to free, release, pop or shut down */
    _Atomic long misuses;
};

extern struct sweep double_sweep;

/* Counts a call. Returns 0, or the unknown error of CUDA, NVML and HIP alike. */
static inline int sweep_call(struct sweep *sweep, const char *function)
{
    if (--sweep->calls_left != 0)
        return 0;
    sweep->failed = function;
    return 999;
}

#endif
