#include "base/program.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/posix/posix.h"

#include <errno.h>
#include <fcntl.h>
#include <paths.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is_among(const char *variable, const char *const *names)
{
    for (; *names; names++) {
        const char *rest = dp_after(variable, *names);
        if (rest && *rest == '=')
            return true;
    }
    return false;
}

static char **variables_without(const char *const *names)
{
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **kept = calloc(count + 1, sizeof *kept);
    for (size_t from = 0, to = 0; kept && from < count; from++)
        if (!is_among(environ[from], names))
            kept[to++] = environ[from];
    return kept;
}

/* A shell stands between and reports the exit status, which is lost to a host that ignores SIGCHLD
 * or reaps all children itself. */
static char **through_shell(const char *const *argv)
{
    static const char script[] = "command -v \"$0\" >/dev/null || { echo missing >&3; exit; }; "
                                 "\"$0\" \"$@\" 3>&-; echo $? >&3";
    static const char *const shell[] = {_PATH_BSHELL, "-c", script};
    size_t count = 0;
    while (argv[count])
        count++;
    char **words = calloc(DP_COUNT(shell) + count + 1, sizeof *words);
    if (words) {
        memcpy(words, shell, sizeof shell);
        memcpy(words + DP_COUNT(shell), argv, count * sizeof *argv);
    }
    return words;
}

static int start(const struct dp_program *program, int channel, pid_t *pid)
{
    const char *const files[] = {program->input, program->output, program->errors};
    char **variables = variables_without(program->unset);
    char **words = through_shell(program->argv);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = variables && words ? posix_spawn_file_actions_adddup2(&actions, channel, DP_CHANNEL)
                                   : ENOMEM;
    for (int stream = 0; stream < DP_CHANNEL && !error; stream++)
        error = posix_spawn_file_actions_addopen(&actions, stream, files[stream],
                                                 stream ? O_WRONLY | O_CREAT | O_TRUNC : O_RDONLY,
                                                 0600);
    if (!error)
        error = dp_posix_spawn(pid, words, &actions, variables);
    posix_spawn_file_actions_destroy(&actions);
    free(words);
    free(variables);
    return error;
}

devpick_status dp_program_run(const struct dp_program *program, bool *succeeded)
{
    *succeeded = false;
    int ends[2];
    devpick_status status = dp_posix_open_channel(ends);
    if (status != DEVPICK_OK)
        return status;
    pid_t pid = 0;
    int error = start(program, ends[1], &pid);
    struct dp_child shell;
    if ((status = dp_posix_adopt(program->argv[0], error, pid, ends, &shell)) != DEVPICK_OK)
        return status;
    const char *verdict = dp_child_await_line(&shell);
    *succeeded = verdict && strcmp(verdict, "0") == 0;
    if (verdict && strcmp(verdict, "missing") == 0)
        status = dp_fail(DEVPICK_ERROR_FAILED, "cannot run %s: %s", program->argv[0],
                         dp_reason(ENOENT).text);
    dp_child_finish(&shell, dp_now() + 60, NULL);
    return status;
}
