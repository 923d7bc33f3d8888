#include "base/folder.h"

#include "base/clock.h"
#include "base/system.h"

#include <errno.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

devpick_status dp_shared_folder_make(const char *path)
{
    return mkdir(path, 0777) == 0 ? DEVPICK_OK : dp_folder_make(path);
}

devpick_status dp_shared_file_replace(const char *path, const char *content, bool durable)
{
    struct dp_path draft = dp_path("%s.%d.%.0f", path, (int)gettid(), dp_now() * 1e9);
    FILE *file = fopen(draft.text, "wxe");
    bool written = file && fputs(content, file) >= 0 && fflush(file) == 0 &&
                   (!durable || fsync(fileno(file)) == 0);
    if (file && fclose(file) == 0 && written && rename(draft.text, path) == 0)
        return DEVPICK_OK;
    dp_error_set("cannot write %s: %s", path, dp_reason(errno).text);
    if (file)
        unlink(draft.text);
    return DEVPICK_ERROR_FILE;
}

devpick_status dp_scratch_make(struct dp_path *folder)
{
    const char *parent = dp_variable("TMPDIR") ? dp_variable("TMPDIR") : P_tmpdir;
    *folder = dp_path("%s/devpick-XXXXXX", parent);
    if (mkdtemp(folder->text))
        return DEVPICK_OK;
    *folder->text = '\0';
    return dp_fail(DEVPICK_ERROR_FILE, "cannot make a folder in %s: %s", parent,
                   dp_reason(errno).text);
}

static int remove_one(const char *path, const struct stat *facts, int type, struct FTW *place)
{
    (void)facts, (void)type, (void)place;
    remove(path);
    return 0;
}

void dp_scratch_remove(const struct dp_path *folder)
{
    nftw(folder->text, remove_one, 16, FTW_DEPTH | FTW_PHYS);
}
