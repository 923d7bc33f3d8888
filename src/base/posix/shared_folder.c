#include "base/shared_folder.h"

#include "base/posix/posix.h"

#include <fcntl.h>
#include <sys/stat.h>

int dp_shared_folder_open(const char *path)
{
    int folder = open(dp_path_folder(path).text, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    return folder < 0 ? -1 : dp_posix_move_up(folder);
}

uint64_t dp_shared_identity(int file)
{
    struct stat facts;
    return fstat(file, &facts) == 0 ? facts.st_ino : 0;
}

bool dp_shared_is_at(int file, const char *path)
{
    struct stat opened;
    struct stat named;
    return fstat(file, &opened) == 0 && lstat(path, &named) == 0 && opened.st_ino == named.st_ino &&
           opened.st_dev == named.st_dev;
}
