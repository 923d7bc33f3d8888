/* Locks that the kernel frees when their holder ends. */
#ifndef DP_BASE_LOCK_H
#define DP_BASE_LOCK_H

#include <stdint.h>

/* Takes the lock named `key` in the file `path`, waiting until dp_now() reaches `deadline`.
 * Returns a handle, or a negative number if it could not be had. */
enum { DP_LOCK_UNAVAILABLE = -1, DP_LOCK_HELD = -2 };
int dp_lock_take(const char *path, uint64_t key, double deadline);
/* Accepts a negative handle. */
void dp_lock_release(int lock);

#endif
