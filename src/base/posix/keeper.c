#include "base/keeper.h"

#include "base/file.h"
#include "base/posix/posix.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { FILE_SLOT, FOLDER_SLOT, PROCESS_SLOT, WATCH_SLOT, SLOTS, POLL_MS = 200 };

/* Moves the descriptors, of which any may be -1, to their slots, and closes all others. */
static void keep_only(int descriptors[SLOTS])
{
    for (int slot = 0; slot < SLOTS; slot++)
        if (descriptors[slot] >= 0 && descriptors[slot] < SLOTS)
            descriptors[slot] = fcntl(descriptors[slot], F_DUPFD, SLOTS);
    for (int slot = 0; slot < SLOTS; slot++)
        if ((descriptors[slot] = dup2(descriptors[slot], slot)) < 0)
            close(slot);
    dp_posix_close_from(SLOTS);
}

static void keep(pid_t job, int descriptors[SLOTS])
{
    dp_posix_name_process("devpick-keeper");
    descriptors[PROCESS_SLOT] = dp_posix_watch_process(job);
    keep_only(descriptors);
    if (chdir("/") != 0) /* so that it keeps no file system busy */
        return;
    /* With no descriptor to wait on, it has to keep asking. */
    struct pollfd ending = {.fd = descriptors[PROCESS_SLOT], .events = POLLIN};
    for (int wait_ms = POLL_MS;
         (kill(job, 0) == 0 || errno == EPERM) && poll(&ending, 1, wait_ms) <= 0;) {
        close(WATCH_SLOT);
        wait_ms = ending.fd < 0 ? POLL_MS : -1;
    }
    close(FOLDER_SLOT);
    close(FILE_SLOT);
}

/* The child takes no signals: it must neither run this process's handlers nor end before it. */
static pid_t fork_deaf(void)
{
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    pid_t child = fork();
    if (child != 0)
        pthread_sigmask(SIG_SETMASK, &before, NULL);
    return child;
}

/* Through a middle process, so that the job has no child that it did not start. Gives an errno. */
static int detach(int descriptors[SLOTS])
{
    pid_t job = getpid();
    pid_t middle = fork_deaf();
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

devpick_status dp_keep_across_exec(struct dp_kept kept)
{
    int error = detach((int[SLOTS]){
        [FILE_SLOT] = kept.file, [FOLDER_SLOT] = kept.folder, [WATCH_SLOT] = kept.watch});
    if (!error && fcntl(kept.file, F_SETFD, 0) != 0)
        error = errno;
    if (error)
        return dp_fail(DEVPICK_ERROR_FAILED, "cannot start the process that keeps the lease: %s",
                       dp_reason(error).text);
    return DEVPICK_OK;
}
