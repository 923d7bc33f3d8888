#include "base/self.h"

#include "base/clock.h"
#include "base/os.h"
#include "base/system.h"

uint64_t dp_unique_number(void)
{
    /* The pid and the time are enough by themselves where there is no entropy yet. */
    const uint64_t parts[] = {(uint64_t)dp_process_id(), (uint64_t)(dp_now() * 1e9),
                              dp_os_random()};
    return dp_hash_bytes(DP_HASH_START, parts, sizeof parts);
}

int64_t dp_calendar_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}
