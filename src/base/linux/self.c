#include "base/self.h"

#include "base/attribute.h"
#include "base/os.h"
#include "base/quantity.h"

#include <errno.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>

uint64_t dp_self_pid_space(void)
{
    struct stat facts;
    return stat("/proc/self/ns/pid", &facts) == 0 ? facts.st_ino : 0;
}

const char *dp_self_program(void)
{
    return program_invocation_short_name;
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

uint64_t dp_os_random(void)
{
    uint64_t number;
    return getrandom(&number, sizeof number, GRND_NONBLOCK) < 0 ? 0 : number;
}
