#include "base/self.h"

#include "base/attribute.h"
#include "base/clock.h"
#include "base/quantity.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

uint32_t dp_self_uid(void)
{
    return getuid();
}

uint64_t dp_self_pid_space(void)
{
    struct stat facts;
    return stat("/proc/self/ns/pid", &facts) == 0 ? facts.st_ino : 0;
}

const char *dp_self_program(void)
{
    return program_invocation_short_name;
}

const char *dp_self_variable(const char *name)
{
    return secure_getenv(name);
}

uint64_t dp_unique_number(void)
{
    /* The pid and the time are enough by themselves where there is no entropy yet. */
    double parts[3] = {getpid(), dp_now()};
    if (getrandom(&parts[2], sizeof parts[2], GRND_NONBLOCK) < 0)
        parts[2] = 0;
    return dp_hash_bytes(DP_HASH_START, parts, sizeof parts);
}

int64_t dp_calendar_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int64_t dp_parent_of(int64_t pid)
{
    char buffer[4096];
    const char *status = dp_attribute_text("/proc", dp_path("%lld/status", (long long)pid).text,
                                           buffer, sizeof buffer);
    if (!status)
        return DP_UNKNOWN;
    /* It has a pid for each namespace from this one down to its own. */
    const char *pids = dp_field(status, "NSpid");
    if (pids && pids[strspn(pids, "0123456789")] == '\t')
        return DP_UNKNOWN;
    return dp_field_number(status, "PPid");
}
