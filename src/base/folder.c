#include "base/folder.h"

#include "base/os.h"
#include "base/self.h"

#include <errno.h>
#include <inttypes.h>
#include <string.h>

devpick_status dp_shared_folder_make(const char *path)
{
    return dp_os_make_folder(path, true) ? DEVPICK_OK : dp_folder_make(path);
}

devpick_status dp_scratch_make(struct dp_path *folder)
{
    struct dp_path parent = dp_os_temporary_folder();
    *folder = dp_path("%s/devpick-%016" PRIx64, parent.text, dp_unique_number());
    if (dp_os_make_folder(folder->text, false))
        return DEVPICK_OK;
    *folder->text = '\0';
    return dp_fail(DEVPICK_ERROR_FILE, "cannot make a folder in %s: %s", parent.text,
                   dp_reason(errno).text);
}

static void remove_entry(void *folder, const char *name)
{
    struct dp_path path = dp_path("%s/%s", (const char *)folder, name);
    if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
        dp_scratch_remove(&path);
}

void dp_scratch_remove(const struct dp_path *folder)
{
    if (dp_os_examine(folder->text, false).kind == DP_OS_FOLDER)
        dp_os_each_entry(folder->text, remove_entry, (void *)folder->text);
    dp_file_remove(folder->text);
}
