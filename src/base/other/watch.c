/* No watches here, so waiters look at intervals. */
#include "base/clock.h"
#include "base/shared_file.h"

int dp_watch_open(const char *path)
{
    (void)path;
    return -1;
}

void dp_shared_nudge(int file)
{
    (void)file;
}

bool dp_watch_wait(int watch, double seconds)
{
    (void)watch;
    dp_sleep(seconds);
    return false;
}

void dp_watch_stop(int watch)
{
    (void)watch;
}
