#include "base/keeper.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FILE_SLOT, PROCESS_SLOT, WATCH_SLOT, SLOTS, POLL_MS = 200, MOST_DESCRIPTORS = 65536 };

/* Moves the descriptors, of which any may be -1, to their slots, and closes all others. */
static void keep_only(int descriptors[SLOTS])
{
    for (int slot = 0; slot < SLOTS; slot++)
        if (descriptors[slot] >= 0 && descriptors[slot] < SLOTS)
            descriptors[slot] = fcntl(descriptors[slot], F_DUPFD, SLOTS);
    for (int slot = 0; slot < SLOTS; slot++)
        if ((descriptors[slot] = dup2(descriptors[slot], slot)) < 0)
            close(slot);
    if (syscall(SYS_close_range, SLOTS, ~0U, 0) != 0) /* before Linux 5.9 */
        for (int other = SLOTS; other < MOST_DESCRIPTORS; other++)
            close(other);
}

static void keep(pid_t job, int descriptors[SLOTS])
{
    prctl(PR_SET_NAME, "devpick-keeper");
    keep_only(descriptors);
    if (chdir("/") != 0) /* so that it keeps no file system busy */
        return;
    /* Before Linux 5.3 there is no descriptor to wait on, and it has to keep asking. */
    struct pollfd ending = {.fd = descriptors[PROCESS_SLOT], .events = POLLIN};
    for (int wait_ms = POLL_MS;
         poll(&ending, 1, wait_ms) <= 0 && (kill(job, 0) == 0 || errno == EPERM);) {
        close(WATCH_SLOT);
        wait_ms = ending.fd < 0 ? POLL_MS : -1;
    }
    close(FILE_SLOT);
}

/* Through a middle process, so that the job has no child that it did not start. Returns an errno.
 */
static int detach(int descriptors[SLOTS])
{
    pid_t job = getpid();
    pid_t middle = fork();
    if (middle < 0)
        return errno;
    if (middle == 0) {
        setsid();
        pid_t keeper = fork();
        if (keeper == 0)
            keep(job, descriptors);
        _exit(keeper < 0 ? errno : 0);
    }
    int how = 0;
    while (waitpid(middle, &how, 0) < 0 && errno == EINTR)
        continue;
    return WIFEXITED(how) ? WEXITSTATUS(how) : EINTR;
}

devpick_status dp_keeper_start(int file, int watch)
{
    int process = (int)syscall(SYS_pidfd_open, getpid(), 0);
    int error =
        detach((int[SLOTS]){[FILE_SLOT] = file, [PROCESS_SLOT] = process, [WATCH_SLOT] = watch});
    if (process >= 0)
        close(process);
    if (!error && fcntl(file, F_SETFD, 0) != 0)
        error = errno;
    if (error)
        return dp_fail(DEVPICK_ERROR_FAILED, "cannot start the process that keeps the lease: %s",
                       dp_reason(error).text);
    return DEVPICK_OK;
}
