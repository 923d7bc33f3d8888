/* Here a shared file can be neither removed nor renamed while it is open. */
#include "base/shared_folder.h"

int dp_shared_folder_open(const char *path)
{
    (void)path;
    return -1;
}

uint64_t dp_shared_identity(int file)
{
    (void)file;
    return 0;
}

bool dp_shared_is_at(int file, const char *path)
{
    (void)file, (void)path;
    return true;
}
