#include "base/self.h"

#include "base/os.h"
#include "base/quantity.h"

#include <sys/sysctl.h>

uint64_t dp_self_pid_space(void)
{
    return 0;
}

const char *dp_self_program(void)
{
    return getprogname();
}

int64_t dp_parent_of(int64_t pid)
{
    int name[] = {CTL_KERN, KERN_PROC, KERN_PROC_PID, (int)pid};
    struct kinfo_proc facts;
    size_t size = sizeof facts;
    bool known = sysctl(name, DP_COUNT(name), &facts, &size, NULL, 0) == 0 && size;
    return known ? facts.kp_eproc.e_ppid : DP_UNKNOWN;
}

uint64_t dp_os_random(void)
{
    uint64_t number;
    arc4random_buf(&number, sizeof number);
    return number;
}
