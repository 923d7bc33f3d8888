/* A copy of this process is the program, started afresh: Windows cannot fork, and Apple's
 * frameworks do not work in a forked child. */
#include "base/clock.h"
#include "base/os.h"
#include "base/process.h"

#include <stdlib.h>
#include <string.h>

#define COPY_OPTION "--copy"

static dp_work *const *known_works;

devpick_status dp_child_fork(dp_work *work, void *line, struct dp_child *child)
{
    size_t index = 0;
    while (known_works && known_works[index] && known_works[index] != work)
        index++;
    struct dp_path program = dp_os_program_file();
    struct dp_path number = dp_path("%zu", index);
    char *argv[] = {program.text, COPY_OPTION, number.text, line ? "line" : NULL, NULL};
    devpick_status status = dp_child_spawn(argv, child);
    if (status == DEVPICK_OK && line)
        dp_channel_send(child->channel, line);
    return status;
}

static void *end_with_parent(void *unused)
{
    (void)unused;
    while (dp_children_wait(NULL, 0, DP_CHANNEL, dp_now() + 3600))
        continue;
    dp_os_exit_now();
}

void dp_copies_serve(int argc, char **argv, dp_work *const *works)
{
    known_works = works;
    if (argc < 3 || strcmp(argv[1], COPY_OPTION) != 0 || !dp_channel_exists(DP_CHANNEL))
        return;
    for (unsigned long index = strtoul(argv[2], NULL, 10); index && *works; index--)
        works++;
    struct dp_child parent = {.channel = DP_CHANNEL};
    char *line = argc > 3 ? dp_child_await_line(&parent) : NULL;
    pthread_t watcher;
    if (*works && parent.channel >= 0 && dp_os_thread_start(&watcher, end_with_parent, NULL) == 0)
        (*works)(line);
    dp_os_exit_now();
}
