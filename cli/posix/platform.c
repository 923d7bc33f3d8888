#include "platform.h"

#include "output.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

void prepare_streams(void)
{
    /* A closed one would go to the next file that is opened. These fail as a closed one does. */
    for (int stream = 0; stream <= STDERR_FILENO; stream++)
        if (fcntl(stream, F_GETFD) < 0)
            open("/dev/null", (stream == STDIN_FILENO ? O_WRONLY : O_RDONLY) | O_CLOEXEC);
}

bool leads_to_terminal(FILE *stream)
{
    return isatty(fileno(stream));
}

size_t terminal_columns(FILE *stream)
{
    struct winsize size;
    return ioctl(fileno(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

bool terminal_takes_utf8(void)
{
    const char *locale = variable("LC_ALL");
    locale = locale ? locale : variable("LC_CTYPE");
    locale = locale ? locale : variable("LANG");
    return locale && (strcasestr(locale, "UTF-8") || strcasestr(locale, "UTF8"));
}

bool set_variable(const char *name, const char *value)
{
    return setenv(name, value, 1) == 0;
}

const char *command_name(const char *command)
{
    const char *slash = strrchr(command, '/');
    return slash ? slash + 1 : command;
}

bool command_is_missing(const char *command)
{
    const char *folder = getenv("PATH");
    if (strchr(command, '/') || !*command)
        return access(command, F_OK) != 0 && errno == ENOENT;
    if (!folder) /* execvp() has a path of its own then */
        return false;
    for (;; folder++) {
        int length = (int)strcspn(folder, ":");
        char path[4096];
        snprintf(path, sizeof path, "%.*s%s%s", length, folder, length ? "/" : "", command);
        if (access(path, F_OK) == 0)
            return false;
        if (!*(folder += length))
            return true;
    }
}

int run_command(char **command, devpick_lease *lease)
{
    if (devpick_lease_keep_across_exec(lease) != DEVPICK_OK) {
        complain("%s", devpick_error());
        return EXIT_OWN_FAILURE;
    }
    execvp(command[0], command);
    int error = errno;
    complain("cannot run '%s': %s", command[0], strerror(error));
    return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}
