/* Folders that a team may share, and folders for one job's scratch files. */
#ifndef DP_BASE_FOLDER_H
#define DP_BASE_FOLDER_H

#include "base/file.h"

/* As dp_folder_make() and dp_file_replace(), but open to whom the umask allows. */
devpick_status dp_shared_folder_make(const char *path);
devpick_status dp_shared_file_replace(const char *path, const char *content, bool durable);

/* A new, private folder among the temporary files. */
devpick_status dp_scratch_make(struct dp_path *folder);
void dp_scratch_remove(const struct dp_path *folder);

#endif
