#include "base/tree.h"

#include "base/os.h"

#include <string.h>

static _Thread_local struct dp_tree *current;

devpick_status dp_tree_enter(struct dp_tree *tree, const char *root)
{
    if (!*root || !(dp_folder_exists(dp_path("%s/sys", root).text) ||
                    dp_folder_exists(dp_path("%s/proc", root).text)))
        return dp_fail(DEVPICK_ERROR_FILE, "'%s' is not a folder that holds sys or proc", root);
    *tree = (struct dp_tree){.root = root, .real_root = dp_file_real_path(root)};
    current = tree;
    return DEVPICK_OK;
}

devpick_status dp_tree_leave(devpick_status status)
{
    const struct dp_tree *tree = current;
    current = NULL;
    return *tree->refusal.text ? dp_fail(DEVPICK_ERROR_FILE, "%s", tree->refusal.text) : status;
}

void dp_tree_refuse(const char *path, const char *why)
{
    if (current && !*current->refusal.text)
        current->refusal = dp_path("%.3000s %s", path, why);
}

static bool is_inside(const char *real)
{
    const char *rest = dp_after(real, current->real_root.text);
    return rest && rest > real &&
           (!*rest || strchr(dp_slashes, *rest) || strchr(dp_slashes, rest[-1]));
}

/* Of a path whose folder is inside. A link that leads nowhere, or loops, is a missing file. */
static bool admits_step(const char *path, bool is_last)
{
    struct dp_os_file file = dp_os_examine(path, false);
    if (file.kind == DP_OS_SPECIAL || strcmp(dp_path_name(path), "..") == 0) {
        file = dp_os_examine(path, true);
        if (file.kind != DP_OS_MISSING && !is_inside(dp_file_real_path(path).text)) {
            dp_tree_refuse(path, "leads out of the tree: its links must be relative");
            return false;
        }
    }
    if (file.kind == DP_OS_SPECIAL)
        dp_tree_refuse(path, "is a pipe, a socket or a device, where a file is needed");
    else if (file.kind == DP_OS_PLAIN && !is_last)
        dp_tree_refuse(path, "is a file, where a folder is needed: save links as links");
    return file.kind == (is_last ? DP_OS_PLAIN : DP_OS_FOLDER);
}

/* Files are mostly read beside the one before, so only the last steps to each are new. */
bool dp_tree_admits(const char *path)
{
    if (!current)
        return true;
    const char *step = dp_after(path, current->root);
    if (!step || *step != '/' || *current->refusal.text)
        return false;
    char *checked = current->checked.text;
    size_t shared = 0;
    while (checked[shared] && checked[shared] == path[shared])
        shared++;
    while ((step = strchr(step + 1, '/'))) {
        size_t length = (size_t)(step - path);
        if (length < shared || (length == shared && !checked[shared]))
            continue;
        dp_copy(checked, length + 1, path);
        if (!admits_step(checked, false)) {
            *strrchr(checked, '/') = '\0';
            return false;
        }
    }
    return admits_step(path, true);
}
