#include "base/program.h"

#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/wait.h>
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

static int start(const struct dp_program *program, pid_t *pid)
{
    const char *const files[] = {program->input, program->output, program->errors};
    char **variables = variables_without(program->unset);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = variables ? 0 : ENOMEM;
    for (int stream = 0; stream < 3 && !error; stream++)
        error = posix_spawn_file_actions_addopen(&actions, stream, files[stream],
                                                 stream ? O_WRONLY | O_CREAT | O_TRUNC : O_RDONLY,
                                                 0600);
    if (!error)
        error = posix_spawnp(pid, program->argv[0], &actions, NULL, (char *const *)program->argv,
                             variables);
    posix_spawn_file_actions_destroy(&actions);
    free(variables);
    return error;
}

devpick_status dp_program_run(const struct dp_program *program, bool *succeeded)
{
    pid_t pid = 0;
    int how = 0;
    int error = start(program, &pid);
    while (!error && waitpid(pid, &how, 0) < 0)
        error = errno == EINTR ? 0 : errno;
    *succeeded = !error && WIFEXITED(how) && WEXITSTATUS(how) == 0;
    if (error)
        return dp_fail(DEVPICK_ERROR_FAILED, "cannot run %s: %s", program->argv[0],
                       dp_reason(error).text);
    return DEVPICK_OK;
}
