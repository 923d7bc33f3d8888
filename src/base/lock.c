#include "base/lock.h"

#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <unistd.h>

int dp_lock_take(const char *path, uint64_t key, double deadline)
{
    int file = open(path, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
    if (file < 0)
        return DP_LOCK_UNAVAILABLE;
    /* A lock on the open file, not the process, so that threads exclude each other too. */
    struct flock byte = {.l_type = F_WRLCK, .l_start = (off_t)(key >> 33), .l_len = 1};
    while (fcntl(file, F_OFD_SETLK, &byte) != 0) {
        bool held = errno == EAGAIN || errno == EACCES;
        if (!held || dp_now() >= deadline) {
            close(file);
            return held ? DP_LOCK_HELD : DP_LOCK_UNAVAILABLE;
        }
        dp_sleep(0.002);
    }
    return file;
}

void dp_lock_release(int lock)
{
    if (lock < 0)
        return;
    /* Closing is not enough: a child that another thread forked shares the open file. */
    fcntl(lock, F_OFD_SETLK, &(struct flock){.l_type = F_UNLCK});
    close(lock);
}
