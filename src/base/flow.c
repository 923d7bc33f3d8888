#include "base/flow.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { PIECE = 256 << 10 };

static devpick_status cannot(const char *action, const char *path)
{
    return dp_fail(DEVPICK_ERROR_FILE, "cannot %s %s: %s", action, path, dp_reason(errno).text);
}

devpick_status dp_flow_read(const char *path,
                            devpick_status (*take)(void *context, const char *bytes, size_t count),
                            void *context)
{
    bool standard = strcmp(path, "-") == 0;
    int file = standard ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return cannot("read", path);
    char *piece = malloc(PIECE);
    devpick_status status = piece ? DEVPICK_OK : dp_fail_memory();
    for (ssize_t count; status == DEVPICK_OK && (count = read(file, piece, PIECE)) != 0;)
        if (count > 0)
            status = take(context, piece, (size_t)count);
        else if (errno != EINTR)
            status = cannot("read", standard ? "standard input" : path);
    free(piece);
    if (!standard)
        close(file);
    return status;
}

bool dp_file_is_regular(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

/* /dev/stdout may lead to a regular file, which is the shell's and must not be replaced. */
static bool names_descriptor(const char *path)
{
    return dp_after(path, "/dev/std") || dp_after(path, "/dev/fd/") || dp_after(path, "/proc/");
}

/* Its name starts with a dot and has another ending, so that those who watch the folder skip it. */
static int open_draft(struct dp_publication *publication, const struct stat *old)
{
    const char *target = publication->target.text;
    const char *name = strrchr(target, '/') ? strrchr(target, '/') + 1 : target;
    publication->draft = dp_path("%.*s.%.200s.XXXXXX", (int)(name - target), target, name);
    int file = mkostemp(publication->draft.text, O_CLOEXEC);
    if (file < 0)
        return file;
    bool same_readers = old && (fchown(file, old->st_uid, old->st_gid) == 0 ||
                                fchown(file, (uid_t)-1, old->st_gid) == 0);
    fchmod(file, same_readers ? old->st_mode & 0777 : 0644);
    return file;
}

devpick_status dp_publication_start(const char *path, struct dp_publication *publication)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    bool in_place = exists && (!S_ISREG(old.st_mode) || names_descriptor(path));
    char *real = in_place ? NULL : realpath(path, NULL);
    *publication = (struct dp_publication){.target = dp_path("%s", real ? real : path)};
    free(real);
    int file = in_place ? open(path, O_WRONLY | O_APPEND | O_CLOEXEC)
                        : open_draft(publication, exists ? &old : NULL);
    if (file < 0)
        return cannot("write", path);
    if ((publication->stream = fdopen(file, "w")))
        return DEVPICK_OK;
    close(file);
    if (!in_place)
        unlink(publication->draft.text);
    return dp_fail_memory();
}

devpick_status dp_publication_end(struct dp_publication *publication, devpick_status status)
{
    FILE *stream = publication->stream;
    const char *draft = publication->draft.text;
    const char *target = publication->target.text;
    if (ferror(stream) ||
        (status == DEVPICK_OK && (fflush(stream) != 0 || (*draft && fsync(fileno(stream)) != 0))))
        status = cannot("write", target);
    if (fclose(stream) != 0 && status == DEVPICK_OK)
        status = cannot("write", target);
    if (*draft && status == DEVPICK_OK && rename(draft, target) != 0)
        status = cannot("write", target);
    if (*draft && status != DEVPICK_OK)
        unlink(draft);
    return status;
}
