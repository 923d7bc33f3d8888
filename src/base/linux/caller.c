#include "base/process.h"

#include <errno.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>

/* Not a kill: this process must live to end its own children, which a driver may have untied. */
static void close_channel(int signal_number)
{
    (void)signal_number;
    int before = errno;
    shutdown(DP_CHANNEL, SHUT_RDWR);
    errno = before;
}

void dp_channel_follow_caller(void)
{
    sigaction(SIGTERM, &(struct sigaction){.sa_handler = close_channel}, NULL);
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}
