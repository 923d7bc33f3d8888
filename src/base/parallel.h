#ifndef DP_BASE_PARALLEL_H
#define DP_BASE_PARALLEL_H

#include <stddef.h>

/* Calls `work` on runs of indices that together cover 0 to `count`, side by side if each thread
 * gets `least` or more. Allocations that fail in any thread are noted for this one's dp_settle().
 */
void dp_parallel(size_t count, size_t least, void (*work)(void *context, size_t first, size_t end),
                 void *context);

#endif
