#include "base/keeper.h"

devpick_status dp_keep_across_exec(struct dp_kept kept)
{
    (void)kept;
    return dp_fail(DEVPICK_ERROR_FAILED,
                   "Windows has no exec: hold the lease while the program runs");
}
