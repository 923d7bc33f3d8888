/* The PTX that measures a GPU, and what it must compute.
 *
 * Every kernel takes (u64 tally, u64 data, u32 count) and runs in blocks of DP_CUDA_BLOCK threads.
 * Each thread adds its result to one of the tally's words, so that their sum, modulo 2^64, vouches
 * for every thread of every launch.
 *
 *   fp32, fp64, matrix, matrix_fp64   `count` trips of DP_CUDA_TRIP steps on each chain
 *   fill                              each thread writes one word of `data`, and tallies nothing
 *   scan                              each block sums one of the `count` chunks of `data`, in turn
 *   touch                             each thread tallies 1 */
#ifndef DP_BACKENDS_CUDA_KERNELS_H
#define DP_BACKENDS_CUDA_KERNELS_H

#include <stdbool.h>
#include <stdint.h>

enum {
    DP_CUDA_BLOCK = 256,
    DP_CUDA_CHAINS = 16, /* in each thread */
    DP_CUDA_TRIP = 16,
    DP_CUDA_CHUNK = 65536, /* bytes */
    DP_CUDA_TALLY_BYTES = 32 * DP_CUDA_BLOCK * 8,
};

struct dp_cuda_program {
    int capability; /* the least that it needs: 705 is 7.5 */
    int driver;     /* the least CUDA version whose JIT knows its PTX */
    const char *matrix_instructions;
    /* The multiply-adds that a step makes on each chain; 0 where the kernel is absent. */
    int matrix_depth;
    int matrix_fp64_depth;
    const char *ptx;
};

/* The best that this chip and driver can run, or NULL. */
const struct dp_cuda_program *dp_cuda_program_for(int capability, int driver);

/* What one block of an arithmetic kernel tallies. A depth of 1 means fp32 or fp64. */
uint64_t dp_cuda_block_result(bool fp64, int depth, unsigned trips);
/* What `scan` tallies over all the words that `fill` wrote. */
uint64_t dp_cuda_scan_result(uint64_t words);

#endif
