/* A throwaway bare clone, made by the user's own git. Since nothing outlives an exchange, a kill
 * leaves no lock or half-made state for the next one to meet. */
#ifndef DP_CATALOG_GIT_H
#define DP_CATALOG_GIT_H

#include "base/file.h"

struct dp_git {
    const char *remote;
    struct dp_path scratch;
    struct dp_text output; /* of the last command */
    char branch[512];      /* "refs/heads/main" */
    char tip[72];          /* the commit to build on; "" if there is none */
    bool branch_exists;
};

/* `branch` is "" for the remote's default. dp_git_close() is always due. */
devpick_status dp_git_clone(struct dp_git *git, const char *remote, const char *branch);
/* Catches up with the remote. */
devpick_status dp_git_fetch(struct dp_git *git);
/* NULL ends the arguments. A failure's message is git's. */
devpick_status dp_git_run(struct dp_git *git, const char *input, ...) __attribute__((sentinel));
void dp_git_close(struct dp_git *git);

#endif
