#include "base/os.h"
#include "base/posix/posix.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

devpick_status dp_child_fork(dp_work *work, void *line, struct dp_child *child)
{
    int ends[2];
    devpick_status status = dp_posix_open_channel(ends);
    if (status != DEVPICK_OK)
        return status;
    pid_t parent = getpid();
    pid_t pid = fork();
    if (pid == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        signal(SIGTERM, SIG_DFL);
        dup3(ends[1], DP_CHANNEL, O_CLOEXEC);
        close(ends[0]);
        close(ends[1]);
        /* A worker that is stuck must not hold the caller's pipes and locks open. */
        syscall(SYS_close_range, DP_CHANNEL + 1, ~0U, 0);
        if (getppid() == parent)
            work(line);
        dp_os_exit_now();
    }
    return dp_posix_adopt("a process", pid < 0 ? errno : 0, pid, ends, child);
}

void dp_copies_serve(int argc, char **argv, dp_work *const *works)
{
    (void)argc, (void)argv, (void)works;
}
