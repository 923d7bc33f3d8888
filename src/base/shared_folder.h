/* What it takes to outlast the removal or replacement of a shared file. */
#ifndef DP_BASE_SHARED_FOLDER_H
#define DP_BASE_SHARED_FOLDER_H

#include "base/shared_file.h"

/* The folder around a shared file, to take DP_SHARED locks on; -1 if that cannot be had. */
int dp_shared_folder_open(const char *path);
/* It differs between a file and any that replaces it while it is open. */
uint64_t dp_shared_identity(int file);
/* Whether `path` still leads to the open file. */
bool dp_shared_is_at(int file, const char *path);

#endif
