/* A captured /sys and /proc tree. It comes from someone else, through tools that mangle links, so
 * while one is entered, this thread reads no attribute but a plain file inside it. */
#ifndef DP_BASE_TREE_H
#define DP_BASE_TREE_H

#include "base/file.h"

struct dp_tree {
    const char *root;
    struct dp_path real_root;
    struct dp_path checked; /* a folder that is known to be inside, as are those on the way to it */
    struct dp_path refusal;
};

/* Fails if `root` holds neither sys nor proc. Otherwise dp_tree_leave() is due. */
devpick_status dp_tree_enter(struct dp_tree *tree, const char *root);
/* Returns `status`, or a failure if the tree was refused meanwhile. */
devpick_status dp_tree_leave(devpick_status status);

/* Whether a file may be opened; always true outside a tree. */
bool dp_tree_admits(const char *path);
/* Notes the first reason why the tree would give a wrong answer. `why` continues a sentence that
 * starts with the path. Does nothing outside a tree, where the kernel is taken at its word. */
void dp_tree_refuse(const char *path, const char *why);

#endif
